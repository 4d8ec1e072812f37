//! Passes a thread's events and questions on to the call that has the thread.

use std::sync::{Arc, Mutex};

use dexly_base::process::lock;

use super::{caller::Caller, elicitation};
use crate::app_server::{Approval, Decision, Event, Form, Observer, RecentNotices, Reply, Source, Withdrawal};

pub struct ThreadObserver {
    /// `None` between calls. Events are then dropped, and questions declined.
    caller: Mutex<Option<Arc<Caller>>>,
    /// Shared by all threads: their results go to one client.
    recent_notices: Arc<Mutex<RecentNotices>>,
}

impl ThreadObserver {
    pub fn new(caller: &Arc<Caller>, recent_notices: Arc<Mutex<RecentNotices>>) -> Self {
        Self { caller: Mutex::new(Some(Arc::clone(caller))), recent_notices }
    }

    pub fn attach(&self, caller: &Arc<Caller>) {
        *lock(&self.caller) = Some(Arc::clone(caller));
    }

    pub fn detach(&self) {
        *lock(&self.caller) = None;
    }

    fn caller(&self) -> Option<Arc<Caller>> {
        lock(&self.caller).clone()
    }
}

impl Observer for ThreadObserver {
    async fn event(&self, source: Source<'_>, event: Event) {
        let Some(caller) = self.caller() else { return };
        match event {
            Event::Notice(notice) => {
                if lock(&self.recent_notices).is_news(notice.line()) {
                    caller.add_note(format!("Codex warns: {}", notice.line()));
                }
            }
            event => caller.note_event(source, event),
        }
    }

    async fn approve(&self, approval: Approval, withdrawal: Withdrawal) -> Decision {
        match self.ask(elicitation::approval(&approval.summary()), withdrawal).await {
            Reply::Accept { .. } => Decision::Allow,
            Reply::Decline => Decision::Decline,
            Reply::Cancel => Decision::Cancel,
        }
    }

    async fn ask(&self, form: Form, withdrawal: Withdrawal) -> Reply {
        match self.caller() {
            // A question that Codex does not wait for is part of its answer.
            Some(caller) if !form.is_aside => caller.ask(&form, withdrawal).await,
            _ => Reply::Decline,
        }
    }
}
