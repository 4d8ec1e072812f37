use std::sync::mpsc;

use dexly_base::process::fake::PATIENCE;
use serde_json::json;

use super::*;
use crate::fake::{Handlers, SHORT_DEADLINE, service};

struct Answer(mpsc::Receiver<Outcome>);

impl Answer {
    fn wait(&self) -> Outcome {
        self.0.recv_timeout(PATIENCE).unwrap()
    }
}

fn start(service: &ToolService, id: &str, session: &str, tool: &str) -> Answer {
    let (sender, answer) = mpsc::channel();
    let request =
        CallRequest { id: id.into(), session: session.into(), tool: tool.into(), input: json!({ "text": "hello" }) };
    service.start(request, move |outcome| sender.send(outcome).unwrap_or_default());
    Answer(answer)
}

fn fill_running_limit(service: &ToolService, handlers: &Handlers) {
    for index in 0..RUNNING_LIMIT {
        start(service, &format!("busy {index}"), "busy", "stuck");
        assert_eq!(handlers.next_event(), "busy started");
    }
}

#[test]
fn a_handlers_error_is_the_answer() {
    let (service, _handlers) = service();
    assert_eq!(start(&service, "1", "s", "fail").wait(), Err(Failure::FromHandler("it broke".into())));
}

#[test]
fn a_call_of_an_unknown_tool_is_told_the_tools() {
    let (service, _handlers) = service();
    let failure = start(&service, "1", "s", "write").wait().unwrap_err();
    assert_eq!(failure.to_string(), "there is no such tool; the tools are echo, fail, wait, stuck, late");
}

#[test]
fn a_quick_call_does_not_wait_for_a_slow_one() {
    let (service, handlers) = service();
    start(&service, "1", "s", "stuck");
    assert_eq!(handlers.next_event(), "s started");
    assert_eq!(start(&service, "2", "s", "echo").wait(), Ok("hello".to_owned().into()));
}

#[test]
fn calls_past_the_running_limit_start_in_their_order() {
    let (service, handlers) = service();
    fill_running_limit(&service, &handlers);
    for session in ["first", "second", "third"] {
        start(&service, session, session, "stuck");
    }
    for session in ["first", "second", "third"] {
        handlers.release_one();
        assert_eq!(handlers.next_event(), format!("{session} started"));
    }
}

#[test]
fn a_waiting_call_ends_at_its_deadline_and_never_runs() {
    let (service, handlers) = service();
    fill_running_limit(&service, &handlers);
    assert_eq!(start(&service, "1", "s", "late").wait(), Err(Failure::TimedOut(SHORT_DEADLINE)));
    assert!(!handlers.has_event());
}

#[test]
fn a_call_ends_at_its_deadline_although_its_handler_does_not() {
    let (service, _handlers) = service();
    assert_eq!(start(&service, "1", "s", "late").wait(), Err(Failure::TimedOut(SHORT_DEADLINE)));
}

#[test]
fn a_cancel_ends_only_its_call_and_tells_the_handler() {
    let (service, handlers) = service();
    let other = start(&service, "1", "s", "stuck");
    assert_eq!(handlers.next_event(), "s started");
    let cancelled = start(&service, "2", "s", "wait");
    assert_eq!(handlers.next_event(), "s started");

    service.cancel("2");
    assert_eq!(cancelled.wait(), Err(Failure::Cancelled));
    assert_eq!(handlers.next_event(), "s stopped");
    handlers.release_one();
    assert_eq!(other.wait(), Ok("released".to_owned().into()));
}

#[test]
fn a_sessions_cancel_ends_its_calls_and_no_other_sessions() {
    let (service, handlers) = service();
    let other = start(&service, "1", "other", "stuck");
    let first = start(&service, "2", "s", "wait");
    let second = start(&service, "3", "s", "wait");

    service.cancel_session("s");
    assert_eq!(first.wait(), Err(Failure::Cancelled));
    assert_eq!(second.wait(), Err(Failure::Cancelled));
    handlers.release_one();
    assert_eq!(other.wait(), Ok("released".to_owned().into()));
}

#[test]
fn the_id_of_an_unanswered_call_is_refused() {
    let (service, _handlers) = service();
    start(&service, "1", "s", "stuck");
    assert_eq!(start(&service, "1", "s", "echo").wait(), Err(Failure::DuplicateId));
}

#[test]
fn a_late_result_does_not_answer_the_next_call_with_that_id() {
    let (service, handlers) = service();
    let first = start(&service, "1", "first", "stuck");
    assert_eq!(handlers.next_event(), "first started");
    service.cancel("1");
    assert_eq!(first.wait(), Err(Failure::Cancelled));
    let second = start(&service, "1", "second", "wait");
    assert_eq!(handlers.next_event(), "second started");

    handlers.release_one();
    while lock(&service.board.calls).running_handlers > 1 {
        thread::yield_now();
    }
    service.cancel("1");
    assert_eq!(second.wait(), Err(Failure::Cancelled));
}

#[test]
fn a_call_past_the_limit_of_unanswered_ones_is_refused() {
    let (service, _handlers) = service();
    for index in 0..UNANSWERED_LIMIT {
        start(&service, &index.to_string(), "s", "stuck");
    }
    assert_eq!(start(&service, "last", "s", "echo").wait(), Err(Failure::TooManyCalls));
    service.cancel_all();
}
