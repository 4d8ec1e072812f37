//! Recorded events of real Codex, and the ACP messages that they become. Codex and the client are threads on pipes.
//!
//! `conformance/rig/record-codex-events.mjs` has the scenarios, and records them into a folder for each version.

mod player;

use std::{
    fs,
    sync::{Arc, Mutex},
    thread,
};

use dexly_base::process::{
    fake::{End, in_time},
    lock,
};
use serde_json::{Value, json};

use self::player::Player;
use super::{ConfigLimits, Options, serve};

/// In the recordings and the snapshots, the folder that holds the workspace.
const SCRATCH: &str = "/scratch";
/// Codex reports this title after all else, so that the client knows that no update is left.
const LAST_TITLE: &str = "The end";

#[derive(Clone, Copy)]
enum Client {
    /// It has notices, terminals and forms.
    Editor,
    /// It has no capability.
    Plain,
}

#[derive(Clone, Copy, PartialEq)]
enum User {
    Allows,
    Rejects,
    CancelsAtFirstToolCall,
    LoadsSession,
}

impl Client {
    fn name(self) -> &'static str {
        match self {
            Self::Editor => "editor",
            Self::Plain => "plain",
        }
    }

    fn capabilities(self) -> Value {
        match self {
            Self::Editor => json!({
                "session": { "notices": {} },
                "elicitation": { "form": {}, "url": {} },
                "_meta": { "terminal_output": true },
            }),
            Self::Plain => json!({}),
        }
    }
}

struct Conversation {
    end: End,
    user: User,
    /// A line for each message from the agent.
    log: Vec<String>,
}

impl Conversation {
    fn load(&mut self, cwd: &str) {
        let params = json!({ "sessionId": "stored", "cwd": cwd, "mcpServers": [] });
        self.end.send(json!({ "id": "load", "method": "session/load", "params": params }));
        let answer = self.follow_until(|message| message["id"] == "load");
        assert!(answer["result"].is_object(), "{answer}");
    }

    fn prompt(&mut self, cwd: &str) {
        let opened = self.end.call("session/new", json!({ "cwd": cwd, "mcpServers": [] }));
        let session_id = &opened["result"]["sessionId"];
        assert!(session_id.is_string(), "{opened}");
        self.follow_until(|message| message["params"]["update"]["sessionUpdate"] == "available_commands_update");

        let params = json!({ "sessionId": session_id, "prompt": [{ "type": "text", "text": "Go" }] });
        self.end.send(json!({ "id": "prompt", "method": "session/prompt", "params": params }));
        let answer = self.follow_until(|message| message["id"] == "prompt");

        let params = json!({ "sessionId": session_id, "title": LAST_TITLE });
        self.end.send(json!({ "id": "title", "method": "session/set_title", "params": params }));
        self.follow_until(|message| message["params"]["update"]["title"] == LAST_TITLE);
        self.log.push(format!("result {}", answer.get("result").unwrap_or(&answer)));
    }

    /// Logs and answers the agent's calls, and returns the first message that matches.
    fn follow_until(&mut self, matches: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut message = self.end.receive().expect("the agent has ended");
            if matches(&message) {
                return message;
            }
            let Some(method) = message["method"].as_str().map(str::to_owned) else { continue };
            self.react(&method, &message);
            message["params"].as_object_mut().unwrap().shift_remove("sessionId");
            remove_salt(&mut message);
            self.log.push(format!("{method} {}", message["params"]));
        }
    }

    fn react(&mut self, method: &str, message: &Value) {
        let params = &message["params"];
        match method {
            "session/request_permission" => {
                let option = if self.user == User::Rejects { "reject" } else { "allow" };
                let outcome = json!({ "outcome": "selected", "optionId": option });
                self.end.send(json!({ "id": message["id"], "result": { "outcome": outcome } }));
            }
            "elicitation/create" => self.end.send(json!({ "id": message["id"], "result": { "action": "decline" } })),
            _ if self.user == User::CancelsAtFirstToolCall && params["update"]["sessionUpdate"] == "tool_call" => {
                self.end.send(json!({ "method": "session/cancel", "params": { "sessionId": params["sessionId"] } }));
            }
            _ => {}
        }
    }
}

/// The id of a notice that goes as text has a random part.
fn remove_salt(message: &mut Value) {
    if let Some(id) = message.pointer_mut("/params/update/messageId")
        && id.as_str().is_some_and(|id| id.starts_with("notice-"))
    {
        *id = "notice".into();
    }
}

fn play(version: &str, scenario: &str, client: Client, user: User) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let cwd = format!("{}/workspace", scratch.path().display());
    fs::create_dir(&cwd).unwrap();
    let scratch_in_json = json!(scratch.path()).to_string().trim_matches('"').to_owned();

    let player = Player::load(version, scenario, |line| line.replace(SCRATCH, &scratch_in_json));
    let player = Arc::new(Mutex::new(player));
    let codex = player::codex(Arc::clone(&player));
    let (mut end, transport) = End::client();
    let options = Options { limits: ConfigLimits::Reading, api_key: None, host_tools: None, choice_store: None };
    thread::spawn(move || serve(codex, transport, options));
    end.call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": client.capabilities() }));

    let mut conversation = Conversation { end, user, log: Vec::new() };
    if user == User::LoadsSession {
        conversation.load(&cwd);
    } else {
        conversation.prompt(&cwd);
    }
    let player = lock(&player);
    assert!(player.has_ended(), "a part of {scenario} was not played");
    let both_sides =
        format!("# From Codex\n{}\n\n# To the client\n{}", player.log.join("\n"), conversation.log.join("\n"));
    both_sides.replace(&scratch_in_json, SCRATCH)
}

fn check(scenario: &'static str, client: Client, user: User) {
    for version in player::recorded_versions() {
        let folder = version.clone();
        let played = in_time(move || play(&folder, scenario, client, user));
        insta::with_settings!({ snapshot_path => version, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("{scenario}.{}", client.name()), played);
        });
    }
}

#[test]
fn text_streams_and_a_second_message_starts_a_paragraph() {
    check("text", Client::Editor, User::Allows);
}

#[test]
fn reasoning_is_a_thought() {
    check("reasoning", Client::Editor, User::Allows);
}

#[test]
fn a_command_runs_in_a_terminal() {
    check("command", Client::Editor, User::Allows);
}

#[test]
fn with_no_terminal_a_commands_output_is_content() {
    check("command", Client::Plain, User::Allows);
}

#[test]
fn a_command_that_reads_or_searches_is_titled_so() {
    check("command-titles", Client::Plain, User::Allows);
}

#[test]
fn a_patch_has_a_diff_for_each_hunk() {
    check("patches", Client::Editor, User::Allows);
}

#[test]
fn a_move_names_both_files() {
    check("move", Client::Editor, User::Allows);
}

#[test]
fn the_request_for_a_move_shows_its_diff_and_both_files() {
    check("refused-move", Client::Editor, User::Rejects);
}

#[test]
fn the_request_for_a_command_shows_its_reason() {
    check("approved-command", Client::Plain, User::Allows);
}

#[test]
fn a_plan_keeps_the_status_of_each_step() {
    check("plan", Client::Editor, User::Allows);
}

#[test]
fn the_request_for_an_mcp_tool_names_its_call() {
    check("mcp-call", Client::Editor, User::Allows);
}

#[test]
fn an_mcp_servers_form_and_link_are_elicitations() {
    check("mcp-forms", Client::Editor, User::Allows);
}

#[test]
fn with_no_forms_an_mcp_servers_questions_are_told() {
    check("mcp-forms", Client::Plain, User::Allows);
}

#[test]
fn a_web_search_is_a_tool_call() {
    check("web-search", Client::Editor, User::Allows);
}

#[test]
fn a_sub_agents_turn_and_its_tools_are_tool_calls() {
    check("sub-agent", Client::Plain, User::Allows);
}

#[test]
fn a_message_that_a_retry_cuts_off_is_marked() {
    check("cut-stream", Client::Editor, User::Allows);
}

#[test]
fn an_overloaded_model_is_tried_again() {
    check("overloaded", Client::Editor, User::Allows);
}

#[test]
fn a_rate_limit_is_a_notice() {
    check("rate-limit", Client::Editor, User::Allows);
}

#[test]
fn with_no_notices_a_rate_limit_is_quoted_text() {
    check("rate-limit", Client::Plain, User::Allows);
}

#[test]
fn a_full_context_stops_with_max_tokens() {
    check("full-context", Client::Editor, User::Allows);
}

#[test]
fn an_interruption_fails_the_running_command() {
    check("interruption", Client::Editor, User::CancelsAtFirstToolCall);
}

#[test]
fn a_load_replays_the_history() {
    check("history", Client::Editor, User::LoadsSession);
}
