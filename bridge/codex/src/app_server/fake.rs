//! A Codex that is a thread. It answers as a recording of the real one did.

use std::collections::HashMap;

use dexly_base::process::{
    Launch,
    fake::{self, End},
};
use serde_json::{Value, json};

use super::{account::Login, launcher::Codex, server::Limits};

const RECORDING: &str = include_str!("../../../../conformance/corpus/codex-0.147.0-approvals.jsonl");

/// `script` sees each message first. It may send more, and returns false to leave a request unanswered.
pub fn codex(limits: Limits, script: impl Fn(&Value, &mut Turn<'_>) -> bool + Send + Sync + 'static) -> Codex {
    let results = results_by_method();
    let spawn = fake::spawner(move |_, mut end| {
        while let Some(message) = end.receive() {
            let mut turn = Turn {
                end: &mut end,
                opened: &results["thread/start"],
                turn: &results["turn/start"]["turn"],
                has_crashed: false,
            };
            let wants_answer = script(&message, &mut turn);
            if turn.has_crashed {
                return;
            }
            if wants_answer && let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) {
                end.send(json!({ "id": id, "result": results.get(method).unwrap_or(&json!({})) }));
            }
        }
    });
    Codex::started_by(move || Ok(spawn(&Launch::default())?), Login::Any, limits)
}

/// Any other method is answered with an empty object.
fn results_by_method() -> HashMap<&'static str, Value> {
    let mut recorded = RECORDING
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["message"]["result"].take())
        .filter(Value::is_object);
    HashMap::from([
        ("initialize", recorded.next().unwrap()),
        ("thread/start", recorded.next().unwrap()),
        ("turn/start", recorded.next().unwrap()),
        ("account/read", json!({ "requiresOpenaiAuth": false })),
        ("model/list", json!({ "data": [] })),
        ("config/read", json!({ "config": {} })),
    ])
}

/// A script whose every turn ends with `answer`.
pub fn answering(answer: &'static str) -> impl Fn(&Value, &mut Turn<'_>) -> bool {
    move |message, turn| {
        if message["method"] == "turn/start" {
            turn.complete(answer);
        }
        true
    }
}

/// A Codex that reports `settings` as the thread's in every turn, and answers "done".
pub fn reporting(settings: Value) -> Codex {
    codex(Limits::default(), move |message, turn| {
        if message["method"] == "turn/start" {
            turn.notify("thread/settings/updated", json!({ "threadSettings": settings }));
            turn.complete("done");
        }
        true
    })
}

pub fn read_only_settings() -> Value {
    json!({ "sandboxPolicy": { "type": "readOnly" }, "approvalPolicy": "on-request", "approvalsReviewer": "user" })
}

/// Settings with no sandbox, and two that cannot be read.
pub fn too_wide_settings() -> [Value; 3] {
    let mut unsandboxed = read_only_settings();
    unsandboxed["sandboxPolicy"]["type"] = "dangerFullAccess".into();
    let incomplete = json!({ "approvalPolicy": "on-request", "approvalsReviewer": "user" });
    [unsandboxed, incomplete, json!("reshaped")]
}

pub struct Turn<'a> {
    pub end: &'a mut End,
    opened: &'a Value,
    turn: &'a Value,
    has_crashed: bool,
}

impl Turn<'_> {
    pub fn crash(&mut self) {
        self.has_crashed = true;
    }

    /// Answers a request that opens a thread, with this id in place of the recorded one.
    pub fn open_as(&mut self, request: &Value, thread_id: &str) {
        self.open_changed(request, |result| result["thread"]["id"] = thread_id.into());
    }

    /// Answers a request that opens a thread, with the recorded result as `change` leaves it.
    pub fn open_changed(&mut self, request: &Value, change: impl FnOnce(&mut Value)) {
        let mut result = self.opened.clone();
        change(&mut result);
        self.end.send(json!({ "id": request["id"], "result": result }));
    }

    pub fn end_in(&mut self, thread_id: &str, status: &str) {
        let turn = json!({ "id": self.turn["id"], "items": [], "status": status });
        self.end.send(json!({ "method": "turn/completed", "params": { "threadId": thread_id, "turn": turn } }));
    }

    pub fn notify(&mut self, method: &str, mut params: Value) {
        params["threadId"] = self.opened["thread"]["id"].clone();
        params["turnId"] = self.turn["id"].clone();
        self.end.send(json!({ "method": method, "params": params }));
    }

    /// Sends a request of Codex's own. It is about the recorded thread, unless `params` names another.
    pub fn ask(&mut self, id: &str, method: &str, mut params: Value) {
        if params["threadId"].is_null() {
            params["threadId"] = self.opened["thread"]["id"].clone();
        }
        params["turnId"] = self.turn["id"].clone();
        params["startedAtMs"] = 0.into();
        self.end.send(json!({ "id": id, "method": method, "params": params }));
    }

    pub fn start(&mut self) {
        self.notify("turn/started", json!({ "turn": self.turn }));
    }

    pub fn end_as(&mut self, status: &str) {
        self.notify("turn/completed", json!({ "turn": { "id": self.turn["id"], "items": [], "status": status } }));
    }

    pub fn complete(&mut self, answer: &str) {
        self.notify(
            "item/completed",
            json!({ "completedAtMs": 0, "item": { "type": "agentMessage", "id": "m", "text": answer } }),
        );
        self.end_as("completed");
    }
}
