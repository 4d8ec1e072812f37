//! Whether a thread has a goal that makes Codex start turn after turn, and whether we allow that. Pure.

#[derive(Default)]
pub struct Goal {
    is_active: bool,
    /// Only while a client waits for the work, and so sees those turns.
    may_start_turns: bool,
}

impl Goal {
    pub fn set_active(&mut self, is_active: bool) {
        self.is_active = is_active;
    }

    pub fn allow_turns(&mut self, is_allowed: bool) {
        self.may_start_turns = is_allowed;
    }

    pub fn is_active(&self) -> bool {
        self.is_active
    }

    pub fn may_start_turns(&self) -> bool {
        self.may_start_turns
    }

    pub fn must_be_paused(&self) -> bool {
        self.is_active && !self.may_start_turns
    }
}
