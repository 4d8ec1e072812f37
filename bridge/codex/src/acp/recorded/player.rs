//! Plays Codex's side of a recording.

use std::{
    collections::VecDeque,
    fs,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use dexly_base::process::{fake::End, lock};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app_server::{Codex, Limits, fake};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/acp/recorded");

/// Each has a folder.
pub fn recorded_versions() -> Vec<String> {
    let entries = fs::read_dir(FOLDER).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir());
    let versions: Vec<_> = entries.map(|folder| folder.file_name().into_string().unwrap()).collect();
    assert!(!versions.is_empty());
    versions
}

#[derive(Deserialize)]
struct Entry {
    from: Side,
    message: Value,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Side {
    Client,
    Agent,
}

pub struct Player {
    unplayed: VecDeque<Entry>,
    /// Our requests as they were recorded, each with the id that it has now.
    live_ids: Vec<LiveId>,
    /// What we have called the prompt this time, until Codex has reported it.
    live_message_id: Value,
    is_waiting_for_answer: bool,
    /// A line for each message that Codex has sent, and for each answer that it has had.
    pub log: Vec<String>,
}

struct LiveId {
    recorded: Value,
    live: Value,
}

impl Player {
    /// `adapt` changes the recording's text before it is read.
    pub fn load(version: &str, scenario: &str, adapt: impl Fn(&str) -> String) -> Self {
        let folder = Path::new(FOLDER).join(version);
        let text = fs::read_to_string(folder.join(format!("{scenario}.jsonl")))
            .expect("conformance/rig/record-codex-events.mjs records each scenario for each version");
        let entries = text.lines().map(|line| serde_json::from_str::<Entry>(&adapt(line)).unwrap());
        // The test's client gives the answers anew.
        let is_answer = |entry: &Entry| entry.from == Side::Client && entry.message.get("method").is_none();
        Self {
            unplayed: entries.filter(|entry| !is_answer(entry)).collect(),
            live_ids: Vec::new(),
            live_message_id: Value::Null,
            is_waiting_for_answer: false,
            log: Vec::new(),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.unplayed.is_empty()
    }

    /// False for a message that is no part of the recording.
    fn hear(&mut self, message: &Value, end: &mut End) -> bool {
        if message.get("method").is_none() {
            self.log.push(format!("  answered with {}", message["result"]));
            self.is_waiting_for_answer = false;
        } else {
            let is_next =
                |entry: &mut Entry| entry.from == Side::Client && entry.message["method"] == message["method"];
            let Some(request) = self.unplayed.pop_front_if(is_next) else { return false };
            self.live_ids.push(LiveId { recorded: request.message["id"].clone(), live: message["id"].clone() });
            self.live_message_id = message["params"]["clientUserMessageId"].clone();
        }
        self.play(end);
        true
    }

    /// Up to our next request, or through Codex's next question.
    fn play(&mut self, end: &mut End) {
        while !self.is_waiting_for_answer
            && let Some(Entry { mut message, .. }) = self.unplayed.pop_front_if(|entry| entry.from == Side::Agent)
        {
            if let Some(method) = message["method"].as_str() {
                let item_type = message["params"]["item"]["type"].as_str().unwrap_or_default();
                self.log.push(format!("{method} {item_type}").trim_end().to_owned());
                self.is_waiting_for_answer = message.get("id").is_some();
                if method == "item/completed" && item_type == "userMessage" {
                    message["params"]["item"]["clientId"] = self.live_message_id.take();
                }
            } else {
                let request = self.live_ids.iter().find(|id| id.recorded == message["id"]).unwrap();
                message["id"] = request.live.clone();
                self.log_history(&message["result"]);
            }
            end.send(message);
        }
    }

    fn log_history(&mut self, result: &Value) {
        for turn in result["thread"]["turns"].as_array().into_iter().flatten() {
            for item in turn["items"].as_array().unwrap() {
                self.log.push(format!("stored {}", item["type"].as_str().unwrap()));
            }
        }
    }
}

/// Besides playing, it reports a thread's new name, as the real one does.
pub fn codex(player: Arc<Mutex<Player>>) -> Codex {
    let limits = Limits { retry_pause: Duration::from_millis(1), ..Limits::default() };
    fake::codex(limits, move |message, turn| {
        if message["method"] == "thread/name/set" {
            let params = json!({ "threadId": message["params"]["threadId"], "threadName": message["params"]["name"] });
            turn.end.send(json!({ "method": "thread/name/updated", "params": params }));
        }
        !lock(&player).hear(message, turn.end)
    })
}
