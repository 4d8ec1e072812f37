//! A Codex that treats messages and commands as the real one does, and takes its own steps when the test says so.

use std::{
    collections::HashMap,
    fs::OpenOptions,
    io::Write,
    mem,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use dexly_base::process::lock;
use serde_json::{Value, json};

use crate::app_server::{Codex, Limits, fake};

pub const THREAD: &str = "thread";

#[derive(Clone, Debug)]
pub enum Act {
    /// Takes the prompt and the steering messages that wait into the thread.
    TakeInput,
    StartCommand,
    FinishCommand {
        exit_code: i32,
    },
    EndTurn {
        status: &'static str,
    },
    /// It may have stored what waited, with no time left to report that.
    Crash {
        after_storing: bool,
    },
}

/// It outlasts each process, as far as the disk does.
#[derive(Default)]
pub struct World {
    pub thread_file: PathBuf,
    /// Done before the next `thread/list` is answered.
    pub next_act: Option<Act>,
    /// The id of each message that the model has got, as often as it has got it. A review's instructions are its id.
    pub model_has: Vec<String>,
    /// Of the commands that have ended by themselves.
    pub exit_codes: HashMap<String, i32>,
    last_id: u32,
    process: Process,
}

#[derive(Default)]
struct Process {
    turn_id: Option<String>,
    waiting_input: Vec<String>,
    commands: Vec<String>,
}

pub fn start(world: &Arc<Mutex<World>>) -> Codex {
    let world = Arc::clone(world);
    let limits = Limits { confirmation: Duration::from_secs(2), ..Limits::default() };
    fake::codex(limits, move |message, turn| lock(&world).receive(message, turn))
}

fn notify(turn: &mut fake::Turn<'_>, method: &str, mut params: Value) {
    params["threadId"] = THREAD.into();
    turn.end.send(json!({ "method": method, "params": params }));
}

fn report_command(turn: &mut fake::Turn<'_>, id: &str, exit_code: Option<i32>) {
    let (method, status) = match exit_code {
        None => ("item/started", "inProgress"),
        Some(0) => ("item/completed", "completed"),
        Some(_) => ("item/completed", "failed"),
    };
    let item = json!({
        "type": "commandExecution", "id": id, "command": "work", "cwd": "/", "commandActions": [],
        "status": status, "exitCode": exit_code,
    });
    notify(turn, method, json!({ "item": item }));
}

impl World {
    /// Returns whether the fake is to answer as usual.
    fn receive(&mut self, message: &Value, turn: &mut fake::Turn<'_>) -> bool {
        let params = &message["params"];
        let client_id = params["clientUserMessageId"].as_str().map(str::to_owned);
        let is_for = |field: &str| self.process.turn_id.as_deref().is_some_and(|id| params[field] == id);
        let result = match message["method"].as_str().unwrap_or_default() {
            "initialize" => {
                self.process = Process::default();
                return true;
            }
            "thread/start" | "thread/resume" | "thread/read" => {
                turn.open_changed(message, |result| {
                    result["thread"]["id"] = THREAD.into();
                    result["thread"]["path"] = json!(self.thread_file);
                });
                return false;
            }
            "turn/start" => {
                self.process.waiting_input.extend(client_id);
                Ok(json!({ "turn": self.start_turn(turn) }))
            }
            "review/start" => {
                self.model_has.push(params["target"]["instructions"].as_str().unwrap().to_owned());
                self.start_turn(turn);
                Ok(json!({}))
            }
            "turn/steer" if is_for("expectedTurnId") => {
                self.process.waiting_input.extend(client_id);
                Ok(json!({}))
            }
            "turn/interrupt" if is_for("turnId") => {
                self.process.waiting_input.clear();
                self.end_turn(turn, "interrupted");
                Ok(json!({}))
            }
            "turn/steer" | "turn/interrupt" => Err(json!({ "code": -32600, "message": "no such turn" })),
            "thread/backgroundTerminals/list" => {
                let open = self.process.commands.iter().map(|id| json!({ "itemId": id, "processId": id }));
                Ok(json!({ "data": open.collect::<Vec<_>>() }))
            }
            "thread/backgroundTerminals/terminate" | "thread/backgroundTerminals/clean" => {
                let is_meant = |id: &mut String| params["processId"].is_null() || params["processId"] == **id;
                for id in self.process.commands.extract_if(.., is_meant) {
                    report_command(turn, &id, Some(-1));
                }
                Ok(json!({}))
            }
            "thread/list" => {
                if let Some(act) = self.next_act.take() {
                    self.act(act, turn);
                }
                return true;
            }
            _ => return true,
        };
        turn.end.send(match result {
            Ok(result) => json!({ "id": message["id"], "result": result }),
            Err(error) => json!({ "id": message["id"], "error": error }),
        });
        false
    }

    fn act(&mut self, act: Act, turn: &mut fake::Turn<'_>) {
        let is_in_turn = self.process.turn_id.is_some();
        match act {
            Act::TakeInput => self.take_input(turn),
            Act::StartCommand if is_in_turn => {
                let id = self.new_id();
                report_command(turn, &id, None);
                self.process.commands.push(id);
            }
            Act::FinishCommand { exit_code } if !self.process.commands.is_empty() => {
                let id = self.process.commands.remove(0);
                report_command(turn, &id, Some(exit_code));
                self.exit_codes.insert(id, exit_code);
            }
            Act::EndTurn { status } if is_in_turn => {
                self.take_input(turn);
                self.end_turn(turn, status);
            }
            Act::Crash { after_storing } => {
                if after_storing {
                    self.store_input();
                }
                self.process = Process::default();
                turn.crash();
            }
            _ => {}
        }
    }

    fn new_id(&mut self) -> String {
        self.last_id += 1;
        format!("codex-{}", self.last_id)
    }

    fn start_turn(&mut self, turn: &mut fake::Turn<'_>) -> Value {
        let id = self.new_id();
        let started = json!({ "id": id, "items": [], "status": "inProgress" });
        assert_eq!(self.process.turn_id.replace(id), None, "two turns run at once");
        notify(turn, "turn/started", json!({ "turn": started }));
        started
    }

    fn end_turn(&mut self, turn: &mut fake::Turn<'_>, status: &str) {
        let id = self.process.turn_id.take();
        notify(turn, "turn/completed", json!({ "turn": { "id": id, "items": [], "status": status } }));
    }

    fn store_input(&mut self) -> Vec<String> {
        let ids = mem::take(&mut self.process.waiting_input);
        let mut file = OpenOptions::new().create(true).append(true).open(&self.thread_file).unwrap();
        for id in &ids {
            writeln!(file, "{}", json!({ "payload": { "type": "user_message", "client_id": id } })).unwrap();
        }
        self.model_has.extend(ids.clone());
        ids
    }

    fn take_input(&mut self, turn: &mut fake::Turn<'_>) {
        for id in self.store_input() {
            let item = json!({ "type": "userMessage", "id": "item", "clientId": id, "content": [] });
            notify(turn, "item/completed", json!({ "item": item, "turnId": self.process.turn_id }));
        }
    }
}
