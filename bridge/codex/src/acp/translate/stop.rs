//! Why a tool call was stopped, for a person and for a program.

use dexly_schema::{
    Meta,
    acp::ToolCallContent,
    extensions::{StopCause, ToolCallFacts},
};
use serde_json::{Map, Value};

use super::content;

pub fn content(cause: StopCause) -> ToolCallContent {
    let sentence = match cause {
        StopCause::Unknown => "Stopped before it finished.",
        StopCause::TurnEnded => "Stopped, since its turn ended without it.",
        StopCause::Cancelled => "Stopped, since you stopped the turn.",
        StopCause::AccessNarrowed => "Stopped, since you narrowed the access.",
        StopCause::CodexEnded => "Stopped, since Codex ended.",
        StopCause::SessionClosed => "Stopped, since the session was closed.",
        StopCause::Quit => "Stopped, since the agent was shut down.",
    };
    content::text(sentence.to_owned())
}

pub fn meta(cause: StopCause) -> Option<Map<String, Value>> {
    ToolCallFacts { stopped: Some(cause), ..Default::default() }.to_meta()
}
