//! The turns and tool calls in a thread's file. It has commands that Codex leaves out of its reports and its history.

use std::{collections::HashMap, path::Path};

use anyhow::Result;
use dexly_base::wire::fields;
use dexly_schema::codex::{CommandExecutionStatus, ThreadItem};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::thread_log::ThreadLog;

#[derive(Default)]
pub struct StoredWork {
    pub turns: Vec<StoredTurn>,
    pub calls: Vec<StoredCall>,
    /// Why a patch has failed, by its id.
    pub patch_failures: HashMap<String, String>,
    /// The id of a review whose turn has yet to start.
    entered_review: Option<String>,
    /// The agent's messages in the last turn.
    messages: usize,
}

pub struct StoredTurn {
    pub id: String,
    /// A review starts under one id, and is reported under this other.
    pub review_id: Option<String>,
    pub is_finished: bool,
}

pub struct StoredCall {
    pub id: String,
    pub turn_id: Option<String>,
    /// The agent's messages that come before it in its turn.
    pub messages_before: usize,
    pub state: CallState,
    arguments: Arguments,
    output: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallState {
    Unanswered,
    Running {
        process: u64,
    },
    Exited(i32),
    NotStarted,
    /// It was no command, or its turn was stopped.
    Other,
}

#[derive(Default, Deserialize)]
struct Arguments {
    cmd: Option<String>,
    workdir: Option<String>,
    /// The process that the call waits for.
    session_id: Option<u64>,
}

impl StoredWork {
    pub async fn read(log: &ThreadLog) -> Result<Self> {
        log.fold(Self::add).await
    }

    pub(super) fn add(&mut self, line: &str) {
        let ([Some(payload)], Ok(())) = fields::pick(line, ["payload"]) else { return };
        let ([kind, turn_id, call_id, role, name, arguments, output, item], _) =
            fields::pick(payload.get(), ["type", "turn_id", "call_id", "role", "name", "arguments", "output", "item"]);
        // Codex 0.147.0 has events where 0.177.4 has items.
        let ([item_kind, item_id], _) = fields::pick(item.map_or("{}", RawValue::get), ["type", "id"]);
        let text = fields::read::<String>;
        match text(item_kind.or(kind)).unwrap_or_default().as_str() {
            "entered_review_mode" | "EnteredReviewMode" => self.entered_review = text(turn_id),
            "task_started" => {
                let id = text(turn_id).unwrap_or_default();
                self.turns.push(StoredTurn { id, review_id: self.entered_review.take(), is_finished: false });
                self.messages = 0;
            }
            "task_complete" => {
                self.entered_review = None;
                if let Some(turn) = self.turns.last_mut() {
                    turn.is_finished = true;
                }
            }
            "turn_aborted" => self.entered_review = None,
            "message" if text(role).as_deref() == Some("assistant") => self.messages += 1,
            "function_call" | "custom_tool_call" => {
                let is_about_command = matches!(text(name).as_deref(), Some("exec_command" | "write_stdin"));
                let arguments = text(arguments.filter(|_| is_about_command)).unwrap_or_default();
                self.calls.push(StoredCall {
                    id: text(call_id).unwrap_or_default(),
                    turn_id: self.turns.last().map(|turn| turn.id.clone()),
                    messages_before: self.messages,
                    state: CallState::Unanswered,
                    arguments: serde_json::from_str(&arguments).unwrap_or_default(),
                    output: String::new(),
                });
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.add_answer(text(call_id), &text(output).unwrap_or_default());
            }
            "patch_apply_end" | "FileChange" => {
                let ([stderr], _) = fields::pick(item.unwrap_or(payload).get(), ["stderr"]);
                let reason = text(stderr).filter(|reason| !reason.trim().is_empty());
                self.patch_failures.extend(text(call_id.or(item_id)).zip(reason));
            }
            _ => {}
        }
    }

    fn add_answer(&mut self, call_id: Option<String>, answer: &str) {
        let (state, output) = read_answer(answer);
        let Some(call) = self.calls.iter_mut().rfind(|call| Some(&call.id) == call_id.as_ref()) else { return };
        if call.arguments.cmd.is_some() {
            call.state = state;
            call.output = output.to_owned();
            return;
        }
        call.state = CallState::Other;
        if let Some(process) = call.arguments.session_id
            && let Some(command) = self.calls.iter_mut().rfind(|call| call.state == CallState::Running { process })
            && state != CallState::Other
        {
            command.state = state;
            command.output += output;
        }
    }
}

impl StoredTurn {
    pub fn has_id(&self, id: &str) -> bool {
        self.id == id || self.review_id.as_deref() == Some(id)
    }
}

impl StoredCall {
    /// The item that Codex would have made of it. `None` if it is no command.
    pub fn command_item(&self, cwd: &str) -> Option<ThreadItem> {
        let status = match self.state {
            CallState::Exited(0) => CommandExecutionStatus::Completed,
            CallState::Exited(_) | CallState::NotStarted => CommandExecutionStatus::Failed,
            _ => CommandExecutionStatus::InProgress,
        };
        let folder = match &self.arguments.workdir {
            Some(workdir) => Path::new(cwd).join(workdir).to_string_lossy().into_owned(),
            None => cwd.to_owned(),
        };
        Some(ThreadItem::CommandExecution {
            id: self.id.clone(),
            command: self.arguments.cmd.clone()?,
            command_actions: Vec::new(),
            cwd: folder.into(),
            aggregated_output: Some(self.output.clone()),
            exit_code: if let CallState::Exited(code) = self.state { Some(code) } else { None },
            status,
        })
    }
}

/// What the model was told of a command: some lines of facts, and then its output.
fn read_answer(answer: &str) -> (CallState, &str) {
    if answer.starts_with("exec_command failed") {
        return (CallState::NotStarted, answer);
    }
    let (facts, output) = answer.split_once("\nOutput:\n").unwrap_or_default();
    let fact = |words: &str| facts.lines().find_map(|line| line.strip_prefix(words));
    if let Some(code) = fact("Process exited with code ").and_then(|code| code.parse().ok()) {
        return (CallState::Exited(code), output);
    }
    match fact("Process running with session ID ").and_then(|id| id.parse().ok()) {
        Some(process) => (CallState::Running { process }, output),
        None => (CallState::Other, ""),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_exit_code_in_the_output_is_not_the_commands_own() {
        let answer = "Process running with session ID 7\nOutput:\nProcess exited with code 1\n";
        assert_eq!(read_answer(answer).0, CallState::Running { process: 7 });
    }

    #[test]
    fn a_command_ends_in_the_answer_to_a_later_wait() {
        let mut work = StoredWork::default();
        for (id, name, arguments, output) in [
            ("a", "exec_command", r#"{"cmd":"make"}"#, "Process running with session ID 7\nOutput:\none\n"),
            ("b", "write_stdin", r#"{"session_id":7}"#, "Process exited with code 2\nOutput:\ntwo\n"),
        ] {
            let call = json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
            let answer = json!({"type": "function_call_output", "call_id": id, "output": output});
            work.add(&json!({ "payload": call }).to_string());
            work.add(&json!({ "payload": answer }).to_string());
        }
        assert_eq!(work.calls[0].state, CallState::Exited(2));
        assert_eq!(work.calls[0].output, "one\ntwo\n");
        assert!(work.calls[1].command_item("/").is_none());
    }
}
