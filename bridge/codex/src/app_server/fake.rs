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
    let lines = RECORDING.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["message"]["result"].take());
    let mut results: HashMap<_, _> =
        ["initialize", "thread/start", "turn/start"].into_iter().zip(lines.filter(Value::is_object)).collect();
    results.extend([
        ("account/read", json!({ "requiresOpenaiAuth": false })),
        ("model/list", json!({ "data": [] })),
        ("config/read", json!({ "config": {} })),
    ]);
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

/// A script whose every turn ends with `answer`.
pub fn answering(answer: &'static str) -> impl Fn(&Value, &mut Turn<'_>) -> bool {
    move |message, turn| {
        if message["method"] == "turn/start" {
            turn.complete(answer);
        }
        true
    }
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
        let mut result = self.opened.clone();
        result["thread"]["id"] = thread_id.into();
        self.end.send(json!({ "id": request["id"], "result": result }));
    }

    pub fn end_in(&mut self, thread_id: &str, status: &str) {
        let turn = json!({ "id": self.turn["id"], "items": [], "status": status });
        self.end.send(json!({ "method": "turn/completed", "params": { "threadId": thread_id, "turn": turn } }));
    }

    pub fn notify(&mut self, method: &str, mut params: Value) {
        (params["threadId"], params["turnId"]) = (self.opened["thread"]["id"].clone(), self.turn["id"].clone());
        self.end.send(json!({ "method": method, "params": params }));
    }

    fn complete(&mut self, answer: &str) {
        self.notify(
            "item/completed",
            json!({ "completedAtMs": 0, "item": { "type": "agentMessage", "id": "m", "text": answer } }),
        );
        self.notify("turn/completed", json!({ "turn": { "id": self.turn["id"], "items": [], "status": "completed" } }));
    }
}
