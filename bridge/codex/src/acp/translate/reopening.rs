//! The mode in which a stored session opens again.

use super::mode::{ConfigLimits, Mode};
use crate::app_server::{Choice, Configured, Notice};

pub struct Reopening {
    pub mode: Mode,
    pub is_planning: bool,
    /// Says why the session has less access than it had.
    pub notice: Option<Notice>,
}

/// The mode that was chosen last, but never Full access, and never one that now gives more than it gave then.
pub fn reopen(last: Option<&Choice>, configured: &Configured, limits: ConfigLimits, roots: &[String]) -> Reopening {
    let Some(last) = last else {
        let notice = narrowed("The session's earlier access cannot be read", Mode::ReadOnly);
        return Reopening { mode: Mode::ReadOnly, is_planning: false, notice: Some(notice) };
    };
    let chosen = last.mode.as_deref().and_then(Mode::from_id);
    let wanted = chosen.filter(|mode| *mode != Mode::FullAccess).unwrap_or(Mode::first(configured));
    let fits = |mode: &Mode| {
        let access = mode.access(configured, limits, roots);
        access.is_ok_and(|access| access.is_within(&last.access, roots))
    };
    let mode = [wanted, Mode::Ask].into_iter().find(fits).unwrap_or(Mode::ReadOnly);

    let notice = if chosen == Some(mode) {
        None
    } else if last.access.is_full() {
        Some(narrowed("Full access ends whenever a conversation is closed, and has to be chosen again", mode))
    } else {
        chosen.map(|chosen| narrowed(&format!("\"{}\" would now allow more than it did", chosen.name()), mode))
    };
    Reopening { mode, is_planning: last.is_planning, notice }
}

fn narrowed(reason: &str, mode: Mode) -> Notice {
    Notice::warning(format!("{reason}. The session is now in \"{}\"", mode.name()), None)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use dexly_schema::codex::{AskForApproval, SandboxPolicy};
    use serde_json::{Value, json};

    use super::*;
    use crate::app_server::{
        Overrides,
        access::{Access, READ_ONLY, workspace_write},
    };

    fn configured(config: Value) -> Configured {
        Configured::read(&json!({ "config": config }), &Value::Null, &Overrides::default(), Path::new("/w"))
    }

    fn chosen(mode: Mode, config: Value) -> Choice {
        let access = mode.access(&configured(config), ConfigLimits::Reading, &[]).unwrap();
        Choice { mode: Some(mode.id().to_owned()), ..Choice::of(access) }
    }

    fn check(last: Option<Choice>, config: Value, mode: Mode, notice: Option<&str>) {
        let reopening = reopen(last.as_ref(), &configured(config), ConfigLimits::Reading, &[]);
        assert_eq!(reopening.mode, mode);
        match (reopening.notice, notice) {
            (Some(given), Some(part)) => assert!(given.title.contains(part), "{}", given.title),
            (given, part) => assert_eq!(given.map(|given| given.title).as_deref(), part),
        }
    }

    #[test]
    fn every_mode_but_full_access_holds_in_silence() {
        for mode in [Mode::ReadOnly, Mode::Ask, Mode::AutoReview, Mode::Config] {
            check(Some(chosen(mode, json!({}))), json!({}), mode, None);
        }
    }

    #[test]
    fn full_access_gives_way_to_the_default() {
        let full = Some(chosen(Mode::FullAccess, json!({})));
        check(full.clone(), json!({}), Mode::Ask, Some("chosen again"));
        check(full, json!({"sandbox_mode": "read-only"}), Mode::Config, Some("chosen again"));
    }

    #[test]
    fn a_wider_config_does_not_widen_the_mode_that_follows_it() {
        let last = Some(chosen(Mode::Config, json!({"sandbox_mode": "read-only"})));
        check(last, json!({"sandbox_mode": "danger-full-access"}), Mode::ReadOnly, Some("would now allow more"));
    }

    #[test]
    fn a_narrower_config_narrows_a_session_that_had_the_default() {
        let last = Some(Choice::of(Access::asking(workspace_write())));
        check(last, json!({"sandbox_mode": "read-only"}), Mode::Config, None);
    }

    #[test]
    fn a_thread_of_another_program_gets_no_more_than_it_had() {
        let had = |sandbox, approval| Some(Choice::of(Access { approval, ..Access::asking(sandbox) }));
        check(had(READ_ONLY, AskForApproval::Never), json!({}), Mode::ReadOnly, None);
        check(had(workspace_write(), AskForApproval::Never), json!({}), Mode::Ask, None);
        check(had(workspace_write(), AskForApproval::Untrusted), json!({}), Mode::ReadOnly, None);
        check(had(SandboxPolicy::DangerFullAccess, AskForApproval::Never), json!({}), Mode::Ask, Some("chosen again"));
    }

    #[test]
    fn access_that_cannot_be_read_is_read_only() {
        check(None, json!({}), Mode::ReadOnly, Some("cannot be read"));
    }
}
