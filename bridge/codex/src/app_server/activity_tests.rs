//! Each transition of a thread's activity, and the orders in which they can come.

use dexly_schema::codex::{AskForApproval, SandboxPolicy, ThreadSettings, Turn, TurnStatus};
use dexly_schema::extensions::StopCause;
use serde_json::json;

use super::{
    access::{Access, READ_ONLY},
    activity::{Activity, Outcome, Verdict},
};

fn completed(id: &str) -> Turn {
    Turn::new(id.to_owned(), Vec::new(), TurnStatus::Completed)
}

fn requested() -> Activity {
    let mut activity = Activity::default();
    activity.begin_work();
    activity.request_turn();
    activity
}

fn running(id: &str) -> Activity {
    let mut activity = requested();
    activity.request_accepted(id.to_owned());
    activity
}

fn running_read_only() -> Activity {
    let mut activity = running("a");
    activity.access_granted(Access::asking(READ_ONLY), Vec::new());
    activity
}

fn report(sandbox: &str, profile: Option<&str>) -> Option<ThreadSettings> {
    let settings = json!({
        "sandboxPolicy": { "type": sandbox },
        "activePermissionProfile": profile.map(|id| json!({ "id": id })),
        "approvalPolicy": "on-request",
        "approvalsReviewer": "user",
    });
    Some(serde_json::from_value(settings).unwrap())
}

#[track_caller]
fn assert_failure(activity: &mut Activity, words: &str) {
    match activity.take_outcome() {
        Outcome::Failed(failure) => assert!(failure.contains(words), "{failure}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_requested_turn_keeps_the_thread_busy_before_it_has_an_id() {
    let activity = requested();
    assert!(!activity.is_idle());
    assert_eq!(activity.running_turn_id(), None);
}

#[test]
fn the_answer_names_the_turn() {
    assert_eq!(running("a").running_turn_id(), Some("a"));
}

#[test]
fn the_reported_id_wins_over_the_answers_in_either_order() {
    let mut report_first = requested();
    assert_eq!(report_first.turn_started("reported".into()), Verdict::GoOn);
    report_first.request_accepted("answered".into());
    assert_eq!(report_first.running_turn_id(), Some("reported"));

    let mut answer_first = running("answered");
    assert_eq!(answer_first.turn_started("reported".into()), Verdict::GoOn);
    assert_eq!(answer_first.running_turn_id(), Some("reported"));
}

#[test]
fn an_ended_turn_is_taken_once() {
    let mut activity = running("a");
    activity.turn_ended(Some(completed("a")));
    assert!(activity.is_idle());
    assert_eq!(activity.ended_turn_id(), Some("a"));
    assert_eq!(activity.take_outcome(), Outcome::TurnEnded(completed("a")));
    assert_eq!(activity.take_outcome(), Outcome::NoTurn);
}

#[test]
fn an_answer_after_the_end_does_not_revive_the_turn() {
    let mut activity = requested();
    activity.turn_ended(Some(completed("a")));
    activity.request_accepted("a".into());
    assert!(activity.is_idle());
    assert_eq!(activity.take_outcome(), Outcome::TurnEnded(completed("a")));
}

#[test]
fn a_failed_request_leaves_the_thread_idle() {
    let mut activity = requested();
    activity.request_failed();
    assert!(activity.is_idle());
}

#[test]
fn a_turn_that_began_though_its_request_failed_can_still_be_stopped() {
    let mut activity = requested();
    assert_eq!(activity.turn_started("a".into()), Verdict::GoOn);
    activity.request_failed();
    assert_eq!(activity.running_turn_id(), Some("a"));
}

#[test]
fn an_unasked_turn_is_stopped_while_no_client_could_see_it() {
    let mut activity = Activity::default();
    assert_eq!(activity.turn_started("own".into()), Verdict::Stop);
    assert_eq!(activity.running_turn_id(), Some("own"));
}

#[test]
fn an_unasked_turn_goes_on_until_the_thread_is_wound_down() {
    let mut activity = Activity::default();
    activity.expect_work(true);
    assert_eq!(activity.turn_started("first".into()), Verdict::GoOn);
    activity.wind_down();
    activity.turn_ended(Some(completed("first")));
    assert_eq!(activity.turn_started("second".into()), Verdict::Stop);
}

#[test]
fn a_request_takes_over_an_unasked_turn() {
    let mut activity = Activity::default();
    assert_eq!(activity.turn_started("own".into()), Verdict::Stop);
    activity.request_turn();
    assert_eq!(activity.running_turn_id(), Some("own"));
    assert_eq!(activity.turn_started("next".into()), Verdict::GoOn);
}

#[test]
fn an_active_goal_is_stopped_while_no_client_could_see_its_turns() {
    let mut activity = Activity::default();
    assert_eq!(activity.goal_reported(true), Verdict::Stop);
    assert_eq!(activity.goal_reported(false), Verdict::GoOn);
}

#[test]
fn winding_down_pauses_a_goal_that_was_allowed() {
    let mut activity = Activity::default();
    activity.expect_work(true);
    assert_eq!(activity.goal_reported(true), Verdict::GoOn);
    assert!(!activity.goal().must_be_paused());
    activity.wind_down();
    assert!(activity.goal().must_be_paused());
}

#[test]
fn a_goals_next_turn_does_not_hide_the_end_of_the_last() {
    let mut activity = running("a");
    activity.expect_work(true);
    activity.turn_ended(Some(completed("a")));
    assert_eq!(activity.turn_started("b".into()), Verdict::GoOn);
    assert_eq!(activity.take_outcome(), Outcome::TurnEnded(completed("a")));
    assert!(activity.has_next_turn());
}

#[test]
fn a_stop_holds_until_the_next_work() {
    let mut activity = running("a");
    activity.stop(StopCause::Cancelled);
    assert_eq!(activity.running_turn_id(), Some("a"), "only Codex's report ends the turn");
    activity.turn_ended(Some(completed("a")));
    assert_eq!(activity.stop_cause(), Some(StopCause::Cancelled));
    activity.begin_work();
    assert_eq!(activity.stop_cause(), None);
}

#[test]
fn new_work_has_nothing_of_the_last() {
    let mut activity = running("a");
    activity.input_stored();
    activity.turn_ended(None);
    activity.begin_work();
    assert_eq!(activity.work_number(), 2);
    assert!(!activity.is_input_stored());
    assert_eq!(activity.take_outcome(), Outcome::NoTurn);
}

#[test]
fn a_choice_between_fixing_the_settings_and_beginning_outdates_the_work() {
    let mut activity = Activity::default();
    activity.expect_work(true);
    activity.outdate();
    activity.begin_work();
    assert!(activity.is_outdated());
    activity.expect_work(true);
    assert!(!activity.is_outdated());
}

#[test]
fn an_unreadable_end_ends_the_turn_as_a_failure() {
    let mut activity = running("a");
    activity.turn_ended(None);
    assert!(activity.is_idle());
    assert_failure(&mut activity, "could not be read");
}

#[test]
fn a_lost_end_fails_only_a_busy_thread() {
    assert_eq!(Activity::default().turn_end_lost(), Verdict::GoOn);
    let mut activity = running("a");
    assert_eq!(activity.turn_end_lost(), Verdict::Stop);
    assert_eq!(activity.running_turn_id(), Some("a"));
    assert_failure(&mut activity, "too large");
}

#[test]
fn a_crash_ends_the_running_turn() {
    let mut activity = running("a");
    activity.close();
    assert_eq!(activity.running_turn_id(), None);
    assert_eq!(activity.take_outcome(), Outcome::Closed);
}

#[test]
fn a_turn_that_ended_before_a_crash_keeps_its_ending() {
    let mut activity = running("a");
    activity.turn_ended(Some(completed("a")));
    activity.close();
    assert_eq!(activity.take_outcome(), Outcome::TurnEnded(completed("a")));
}

#[test]
fn a_closed_thread_stays_closed() {
    let mut activity = requested();
    activity.close();
    activity.request_accepted("a".into());
    activity.request_turn();
    activity.request_failed();
    assert_eq!(activity.turn_started("b".into()), Verdict::GoOn);
    activity.turn_ended(Some(completed("b")));
    assert!(activity.is_closed());
}

#[test]
fn the_input_of_a_closed_thread_counts_as_not_stored() {
    let mut activity = running("a");
    activity.input_stored();
    assert!(activity.is_input_stored());
    activity.close();
    assert!(!activity.is_input_stored());
}

#[test]
fn a_report_of_the_granted_access_passes() {
    let mut activity = running_read_only();
    assert_eq!(activity.access_reported(report("readOnly", None)), Verdict::GoOn);
    assert!(!activity.has_failed());
}

#[test]
fn a_report_of_wider_access_fails_the_work_though_its_turn_completes() {
    let mut activity = running_read_only();
    assert_eq!(activity.access_reported(report("dangerFullAccess", None)), Verdict::Stop);
    activity.turn_ended(Some(completed("a")));
    assert_failure(&mut activity, "wider access");
    assert_eq!(activity.take_outcome(), Outcome::NoTurn);
}

#[test]
fn after_a_report_of_wider_access_only_work_that_covers_it_may_begin() {
    let mut activity = running_read_only();
    assert_eq!(activity.access_reported(None), Verdict::Stop);
    let full = Access { approval: AskForApproval::Never, ..Access::asking(SandboxPolicy::DangerFullAccess) };
    assert!(activity.access().check_next(&Access::asking(READ_ONLY), &[]).is_err());
    assert!(activity.access().check_next(&full, &[]).is_ok());
}

#[test]
fn a_report_while_the_access_is_changing_is_not_held_against_the_old_one() {
    let mut activity = running_read_only();
    activity.access_changing();
    assert_eq!(activity.access_reported(report("workspaceWrite", None)), Verdict::GoOn);
}

#[test]
fn only_a_new_report_of_the_profile_itself_confirms_it() {
    let mut activity = Activity::default();
    assert_eq!(activity.access_reported(report("readOnly", Some("mine"))), Verdict::GoOn);
    assert_eq!(activity.access().sandbox_of_profile("mine"), Some(&READ_ONLY));
    assert_eq!(activity.access().sandbox_of_profile("other"), None);
    activity.forget_access_report();
    assert_eq!(activity.access().sandbox_of_profile("mine"), None);
}
