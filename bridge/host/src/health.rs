//! The health requests that wait for a check of the agents. Requests that arrive together share one check.

use std::mem;

pub struct HealthQueue<Request> {
    /// The requests that the running check will answer. It is empty while no check runs.
    current: Vec<Request>,
    /// An install or a sign-in has finished since the running check began, so that check may miss its effect.
    is_outdated: bool,
    /// The requests that came after that, and wait for the next check.
    next: Vec<Request>,
}

impl<Request> HealthQueue<Request> {
    pub fn new() -> Self {
        Self { current: Vec::new(), is_outdated: false, next: Vec::new() }
    }

    /// While it is not empty, the caller keeps a check running.
    pub fn is_empty(&self) -> bool {
        self.current.is_empty()
    }

    pub fn push(&mut self, request: Request) {
        if self.is_outdated {
            self.next.push(request);
        } else {
            self.current.push(request);
        }
    }

    pub fn mark_check_outdated(&mut self) {
        self.is_outdated = !self.is_empty();
    }

    /// Returns the requests that the finished check answers. The others stay for the next check.
    pub fn finish_check(&mut self) -> Vec<Request> {
        let answered = mem::take(&mut self.current);
        self.current = mem::take(&mut self.next);
        self.is_outdated = false;
        answered
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_that_arrive_together_share_one_check() {
        let mut queue = HealthQueue::new();
        queue.push("first");
        queue.push("second");
        assert_eq!(queue.finish_check(), ["first", "second"]);
        assert!(queue.is_empty());
    }

    #[test]
    fn a_request_after_an_install_waits_for_the_next_check() {
        let mut queue = HealthQueue::new();
        queue.push("before");
        queue.mark_check_outdated();
        queue.push("after");
        assert_eq!(queue.finish_check(), ["before"]);
        assert!(!queue.is_empty());
        assert_eq!(queue.finish_check(), ["after"]);
    }

    #[test]
    fn an_install_outdates_no_check_that_begins_later() {
        let mut queue = HealthQueue::new();
        queue.mark_check_outdated();
        queue.push("after");
        assert_eq!(queue.finish_check(), ["after"]);
    }
}
