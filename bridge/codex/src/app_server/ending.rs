//! How a turn ended, in the terms that `acp` and `mcp` act on. Pure.

use anyhow::{Result, anyhow};
use dexly_schema::codex::{Turn, TurnError, TurnStatus};
use serde_json::json;

use super::errors::{SignInRequired, is_policy_reload};

/// How Codex names the address that a confined one has in place of the token server's.
const NO_TOKEN_SERVER: &str = "url (nowhere:)";

#[derive(Debug)]
pub struct Ending {
    /// The last one, if any has run.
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

impl Ending {
    /// Any other failure is an error that says what to do.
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
    let error = turn.error.as_ref().filter(|_| turn.status == TurnStatus::Failed)?;
    (json!(error.codex_error_info) == "serverOverloaded" || is_policy_reload(&error.message)).then_some(&error.message)
}

/// By the kinds' names, since newer versions have more of them. Some causes show only in the message.
fn explain(error: Option<TurnError>) -> Result<Stop> {
    let Some(TurnError { message, codex_error_info, .. }) = error else {
        return Err(anyhow!("Codex's turn failed and gave no reason. Try again."));
    };
    let kind = json!(codex_error_info);
    let status = kind.as_object().and_then(|variant| variant.values().next()?["httpStatusCode"].as_u64());
    let advice = match kind.as_str().unwrap_or_default() {
        kind if kind == "unauthorized" || status == Some(401) || message.contains("status 401") => {
            let advice = format!("Codex's sign-in was refused: {message}\nRun `codex login` in a terminal.");
            return Err(SignInRequired(advice).into());
        }
        // A confined Codex tries to renew only a token that was refused or has run out.
        _ if message.contains(NO_TOKEN_SERVER) => {
            return Err(SignInRequired("Codex's sign-in was refused. Run `codex login` in a terminal.".into()).into());
        }
        "contextWindowExceeded" | "sessionBudgetExceeded" => return Ok(Stop::TokenLimit(message)),
        _ if message.contains("reason: max_output_tokens") => return Ok(Stop::TokenLimit(message)),
        "cyberPolicy" | "bioPolicy" | "misalignmentPolicyViolation" => return Ok(Stop::Refusal(message)),
        _ if message.contains("reason: content_filter") || message.starts_with("Invalid prompt") => {
            return Ok(Stop::Refusal(message));
        }
        "usageLimitExceeded" | "rateLimitExceeded" => "Wait for the limit to reset.",
        "serverOverloaded" => "Try again later, or choose another model.",
        _ => "Try again; if it fails again, check the model and provider in Codex's config.toml.",
    };
    Err(anyhow!("Codex's turn failed: {message}\n{advice}"))
}
