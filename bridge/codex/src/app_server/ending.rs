//! How a turn ended, in the terms that `acp` and `mcp` act on. Pure.

use anyhow::{Result, bail};
use dexly_schema::codex::{CodexErrorInfo, Turn, TurnError, TurnStatus};
use serde_json::Value;

use super::errors::{SignInRequired, is_policy_reload};

/// How Codex names the address that a confined one has in place of the token server's.
const NO_TOKEN_SERVER: &str = "url (nowhere:)";
const HTTP_UNAUTHORIZED: u64 = 401;

#[derive(Debug)]
pub struct Ending {
    /// The last turn's, if any has run.
    pub turn_id: Option<String>,
    pub stop: Stop,
}

/// With Codex's own words.
#[derive(Debug, PartialEq)]
pub enum Stop {
    Finished,
    Interrupted,
    TokenLimit(String),
    Refusal(String),
}

#[derive(PartialEq)]
enum Cause {
    SignIn,
    TokenLimit,
    Refusal,
    UsageLimit,
    Overload,
    Other,
}

impl Ending {
    /// A failure that is no `Stop` is an error that says what to do.
    pub(super) fn of(turn: Turn) -> Result<Self> {
        let stop = match turn.status {
            TurnStatus::Failed => explain(turn.error)?,
            TurnStatus::Interrupted => Stop::Interrupted,
            _ => Stop::Finished,
        };
        Ok(Self { turn_id: Some(turn.id), stop })
    }
}

/// Why the turn failed, if asking again is likely to work and Codex does not do that itself.
pub fn passing_failure(turn: &Turn) -> Option<&str> {
    if turn.status != TurnStatus::Failed {
        return None;
    }
    let error = turn.error.as_ref()?;
    let is_overloaded = error.codex_error_info == Some(CodexErrorInfo::ServerOverloaded);
    (is_overloaded || is_policy_reload(&error.message)).then_some(&error.message)
}

fn explain(error: Option<TurnError>) -> Result<Stop> {
    let Some(TurnError { message, codex_error_info, .. }) = error else {
        bail!("Codex's turn failed and gave no reason. Send a message to go on.");
    };
    let cause = codex_error_info.as_ref().map_or(Cause::Other, Cause::of);
    // Some causes show only in the message.
    if cause == Cause::SignIn || message.contains("status 401") {
        bail!(SignInRequired(format!("Codex's sign-in was refused: {message}\nRun `codex login` in a terminal.")));
    }
    // A confined Codex tries to renew only a token that was refused or has run out.
    if message.contains(NO_TOKEN_SERVER) {
        bail!(SignInRequired("Codex's sign-in was refused. Run `codex login` in a terminal.".into()));
    }
    if cause == Cause::TokenLimit || message.contains("reason: max_output_tokens") {
        return Ok(Stop::TokenLimit(message));
    }
    if cause == Cause::Refusal || message.contains("reason: content_filter") || message.starts_with("Invalid prompt") {
        return Ok(Stop::Refusal(message));
    }
    let advice = match cause {
        Cause::UsageLimit => "Wait for the limit to reset.",
        Cause::Overload => "Send a message later to go on, or choose another model.",
        _ => "Send a message to go on; if it fails again, check the model and provider in Codex's config.toml.",
    };
    bail!("Codex's turn failed: {message}\n{advice}")
}

impl Cause {
    fn of(kind: &CodexErrorInfo) -> Self {
        match kind {
            CodexErrorInfo::Unauthorized => Self::SignIn,
            CodexErrorInfo::ContextWindowExceeded | CodexErrorInfo::SessionBudgetExceeded => Self::TokenLimit,
            CodexErrorInfo::CyberPolicy => Self::Refusal,
            CodexErrorInfo::UsageLimitExceeded => Self::UsageLimit,
            CodexErrorInfo::ServerOverloaded => Self::Overload,
            CodexErrorInfo::HttpConnectionFailed { http_status_code }
            | CodexErrorInfo::ResponseStreamConnectionFailed { http_status_code }
            | CodexErrorInfo::ResponseStreamDisconnected { http_status_code }
            | CodexErrorInfo::ResponseTooManyFailedAttempts { http_status_code }
                if http_status_code.map(u64::from) == Some(HTTP_UNAUTHORIZED) =>
            {
                Self::SignIn
            }
            CodexErrorInfo::Unrecognized(kind) => Self::of_newer_kind(kind),
            _ => Self::Other,
        }
    }

    /// For the kinds that versions after the vendored schema have added.
    fn of_newer_kind(kind: &Value) -> Self {
        match kind {
            Value::String(name) if name == "bioPolicy" || name == "misalignmentPolicyViolation" => Self::Refusal,
            Value::String(name) if name == "rateLimitExceeded" => Self::UsageLimit,
            Value::Object(variant) if variant.values().any(|fields| fields["httpStatusCode"] == HTTP_UNAUTHORIZED) => {
                Self::SignIn
            }
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failed(kind: Value, message: &str) -> Turn {
        let error = json!({"codexErrorInfo": kind, "message": message});
        serde_json::from_value(json!({"id": "t", "items": [], "status": "failed", "error": error})).unwrap()
    }

    #[test]
    fn each_form_of_a_refused_login_asks_for_a_sign_in() {
        for turn in [
            failed(json!("unauthorized"), "no"),
            failed(json!({"responseStreamDisconnected": {"httpStatusCode": 401}}), "no"),
            failed(json!({"newerKind": {"httpStatusCode": 401}}), "no"),
            failed(json!("other"), "unexpected status 401"),
            failed(json!(null), "error sending request for url (nowhere:)"),
        ] {
            assert!(Ending::of(turn.clone()).unwrap_err().is::<SignInRequired>(), "{turn:?}");
        }
    }

    #[test]
    fn a_token_limit_is_a_stop_with_codexs_words() {
        for kind in ["contextWindowExceeded", "sessionBudgetExceeded"] {
            assert_eq!(Ending::of(failed(json!(kind), "full")).unwrap().stop, Stop::TokenLimit("full".into()));
        }
    }

    #[test]
    fn a_policy_of_any_version_is_a_refusal() {
        for kind in ["cyberPolicy", "bioPolicy", "misalignmentPolicyViolation"] {
            assert_eq!(Ending::of(failed(json!(kind), "no")).unwrap().stop, Stop::Refusal("no".into()));
        }
    }

    #[test]
    fn any_other_failure_says_what_to_do() {
        for (kind, advice) in [
            (json!("usageLimitExceeded"), "Wait for the limit"),
            (json!("rateLimitExceeded"), "Wait for the limit"),
            (json!("serverOverloaded"), "choose another model"),
            (json!({"httpConnectionFailed": {"httpStatusCode": 500}}), "check the model and provider"),
            (json!("newerKind"), "check the model and provider"),
        ] {
            let error = Ending::of(failed(kind, "no")).unwrap_err().to_string();
            assert!(error.contains(advice), "{error}");
        }
    }

    #[test]
    fn only_an_overload_or_a_reload_of_the_policy_is_worth_a_repeat() {
        assert_eq!(passing_failure(&failed(json!("serverOverloaded"), "busy")), Some("busy"));
        assert!(passing_failure(&failed(json!("other"), "application network policy is unavailable")).is_some());
        assert_eq!(passing_failure(&failed(json!("usageLimitExceeded"), "spent")), None);
    }
}
