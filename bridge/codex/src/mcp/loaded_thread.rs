//! A thread that Codex has loaded for tool calls.

use std::sync::Arc;

use anyhow::{Result, bail};
use dexly_schema::{codex::UserInput, extensions::StopCause};

use super::{caller::Caller, images, observer::ThreadObserver};
use crate::app_server::{Ending, Preferences, Server, Thread, UserMessage, Work, access::Access};

pub struct LoadedThread {
    thread: Thread,
    observer: Arc<ThreadObserver>,
    /// What each of its turns gets.
    access: Access,
}

impl LoadedThread {
    /// Closes the thread if `access` cannot keep the config's limits on reading.
    pub async fn new(thread: Thread, observer: Arc<ThreadObserver>, access: Access) -> Result<Self> {
        match thread.grant.configured.keep_read_limits(access, &thread.grant.roots) {
            Ok(access) => Ok(Self { thread, observer, access }),
            Err(error) => {
                thread.close().await;
                Err(error)
            }
        }
    }

    pub fn id(&self) -> &str {
        &self.thread.control.id
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    pub fn is_on(&self, server: &Arc<Server>) -> bool {
        self.thread.is_on(server)
    }

    pub fn prompt(&self, text: String, images: Vec<String>) -> Result<Work> {
        let grant = &self.thread.grant;
        let has_read_limits = self.access.is_sandboxed() && grant.configured.limits_reading();
        let mut input = vec![UserInput::Text { text }];
        for image in images {
            input.push(images::input(image, &grant.roots[0], has_read_limits)?);
        }
        Ok(Work::Prompt(UserMessage { input, id: None }))
    }

    pub async fn run(&mut self, work: Work, caller: &Arc<Caller>) -> Result<Ending> {
        caller.set_thread_id(self.id());
        if let Some(reason) = caller.stop_reason() {
            bail!("{reason}");
        }
        self.observer.attach(caller);
        let access = self.access.clone();
        let ending = self.thread.run(work, access, Preferences::default(), &*self.observer, caller.stopped()).await;
        // After the result the caller can neither see nor stop anything.
        self.thread.control.stop(StopCause::TurnEnded).await;
        self.observer.detach();
        ending
    }

    pub fn rest_of(&self, work: Work) -> Work {
        self.thread.rest_of(work)
    }

    pub async fn close(self) {
        self.thread.close().await;
    }
}
