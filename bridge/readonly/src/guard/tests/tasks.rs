//! What happens while a task runs, and when one fails.

use super::{super::state::BACKLOG_LIMIT, *};

const DELTA: &str = r#"{"method":"session/update","params":{"text":"word"}}"#;
const DELTA_PASSED: &str = r#"client: session/update {"text":"word"}"#;
const LOAD: &str = r#"{"id":"l","method":"session/load","params":{"sessionId":"s","cwd":"/w"}}"#;
const SELECT: &str = r#"{"id":"m","method":"session/set_model","params":{"sessionId":"s","modelId":"other"}}"#;
const ANSWER: &str = r#"{"id":2,"result":{}}"#;
const NOTHING: [&str; 0] = [];

#[track_caller]
fn assert_prompt_passed(messages: &[String]) {
    assert!(matches!(messages, [only] if only.starts_with("agent: session/prompt")), "{messages:?}");
}

#[test]
fn a_cancel_stays_behind_the_prompt_that_is_being_checked() {
    let mut rig = Rig::new(confined_rules());
    rig.start(Side::Client, PROMPT);
    assert_eq!(rig.start(Side::Client, CANCEL), NOTHING);
    let messages = rig.finish(Disk::Working);
    assert_prompt_passed(&messages[..1]);
    assert_eq!(messages[1..], [r#"agent: session/cancel {"sessionId":"s"}"#]);
}

#[test]
fn the_agent_is_heard_while_a_prompt_is_checked() {
    let mut rig = Rig::new(confined_rules());
    rig.start(Side::Client, PROMPT);
    assert_eq!(rig.start(Side::Agent, DELTA), [DELTA_PASSED]);
}

#[test]
fn an_update_stays_behind_the_answer_that_is_being_recorded() {
    let mut rig = Rig::new(confined_rules());
    rig.pass(Side::Client, LOAD);
    rig.start(Side::Agent, ANSWER);
    assert_eq!(rig.start(Side::Agent, DELTA), NOTHING);
    assert_eq!(rig.finish(Disk::Working), [r#"client: result {} for "l""#, DELTA_PASSED]);
}

#[test]
fn a_session_is_not_deleted_while_its_workspace_is_being_recorded() {
    let mut rig = Rig::new(confined_rules());
    rig.pass(Side::Client, LOAD);
    rig.start(Side::Agent, ANSWER);
    let delete = r#"{"id":"d","method":"session/delete","params":{"sessionId":"s"}}"#;
    assert_eq!(rig.start(Side::Client, delete), [r#"client: error -32602 for "d""#]);
}

#[test]
fn a_session_whose_workspace_cannot_be_recorded_is_not_open() {
    let mut rig = Rig::new(confined_rules());
    rig.pass(Side::Client, LOAD);
    rig.start(Side::Agent, ANSWER);
    assert_eq!(rig.finish(Disk::Failing), [r#"client: error -32603 for "l""#]);
    assert_eq!(rig.pass(Side::Client, PROMPT), [r#"client: error -32602 for "p""#]);
}

#[test]
fn a_model_that_the_agent_takes_during_the_check_is_checked_too() {
    let mut rig = Rig::new(confined_rules());
    rig.start(Side::Client, PROMPT);
    rig.start(Side::Agent, &model_report("hosted"));
    assert_eq!(rig.finish(Disk::Working), NOTHING);
    assert_eq!(rig.finish(Disk::Working), [r#"client: error model_not_chosen for "p""#]);
}

#[test]
fn a_prompt_is_refused_if_the_model_keeps_changing() {
    let mut rig = Rig::new(confined_rules());
    rig.pass(Side::Client, SELECT);
    rig.start(Side::Client, PROMPT);
    for model in ["other", CHOSEN_MODEL, "other"] {
        rig.start(Side::Agent, &model_report(model));
        assert_eq!(rig.finish(Disk::Working), NOTHING);
    }
    rig.start(Side::Agent, &model_report(CHOSEN_MODEL));
    assert_eq!(rig.finish(Disk::Working), [r#"client: error -32603 for "p""#]);
}

#[test]
fn a_prompt_right_behind_a_selection_passes_on_the_selected_model() {
    let mut rig = Rig::new(confined_rules());
    rig.pass(Side::Client, SELECT);
    rig.start(Side::Client, PROMPT);
    rig.start(Side::Agent, &model_report("other"));
    rig.finish(Disk::Working);
    assert_prompt_passed(&rig.finish(Disk::Working));
}

#[test]
fn a_selection_that_cannot_be_recorded_does_not_count() {
    let mut rig = Rig::new(confined_rules());
    rig.pass(Side::Client, SELECT);
    rig.start(Side::Agent, ANSWER);
    assert_eq!(rig.finish(Disk::Failing), [r#"client: error -32603 for "m""#]);
    assert_eq!(rig.pass(Side::Client, PROMPT), [r#"client: error model_not_chosen for "p""#]);
}

#[test]
fn after_a_report_that_cannot_be_read_no_prompt_passes_until_the_model_is_known() {
    let mut rig = Rig::new(confined_rules());
    let unreadable = model_report("hosted").replace(r#""configOptions""#, r#""currentModeId":1,"configOptions""#);
    rig.pass(Side::Agent, &unreadable);
    assert_eq!(rig.pass(Side::Client, PROMPT), [r#"client: error -32602 for "p""#]);
    rig.pass(Side::Agent, &model_report(CHOSEN_MODEL));
    assert_prompt_passed(&rig.pass(Side::Client, PROMPT));
}

#[test]
fn a_full_backlog_stops_only_its_own_side_and_only_until_the_task_ends() {
    let mut rig = Rig::new(confined_rules());
    rig.start(Side::Client, PROMPT);
    rig.start(Side::Client, &format!(r#"{{"method":"{}"}}"#, "x".repeat(BACKLOG_LIMIT)));
    assert!(!rig.guard.has_room(Side::Client));
    assert!(rig.guard.has_room(Side::Agent));
    rig.finish(Disk::Working);
    assert!(rig.guard.has_room(Side::Client));
}
