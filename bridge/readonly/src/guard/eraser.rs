//! Removes all that our folder has of a session. That is slow, so it runs outside the guard.

use std::sync::{Arc, Mutex};

use dexly_base::process::lock;

use super::store::Store;
use crate::profile::SessionEraser;

pub struct Eraser {
    of_agent: Option<Arc<dyn SessionEraser>>,
    records: Vec<Store>,
    /// An agent's eraser may start a process, so they take turns.
    turn: Mutex<()>,
}

impl Eraser {
    pub(super) fn new(of_agent: Option<Arc<dyn SessionEraser>>, records: Vec<Store>) -> Self {
        Self { of_agent, records, turn: Mutex::default() }
    }

    pub fn erase(&self, session: &str) -> anyhow::Result<()> {
        let _turn = lock(&self.turn);
        if let Some(of_agent) = &self.of_agent {
            of_agent.erase(session)?;
        }
        self.records.iter().try_for_each(|store| store.remove(session))
    }
}
