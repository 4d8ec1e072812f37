//! The guard on a disk that is a value, with tasks that end when a test says so.

mod any_order;
mod handshake;
mod tasks;
mod verdicts;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dexly_base::wire::rpc;
use serde_json::Value;

use super::{Effect, Guard, GuardRules, Side, Task, Worker};
use crate::{profile::ModelNotChosen, records::Record, runner::ToolServer, workspace::Attachment};

const PROMPT: &str = r#"{"id":"p","method":"session/prompt","params":{"sessionId":"s","prompt":[]}}"#;
const CANCEL: &str = r#"{"method":"session/cancel","params":{"sessionId":"s"}}"#;
/// The one model that passes without being selected.
const CHOSEN_MODEL: &str = "chosen";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Disk {
    Working,
    Failing,
}

impl Disk {
    fn check(self) -> Result<()> {
        ensure!(self == Self::Working, "the disk has failed");
        Ok(())
    }
}

impl Worker for Disk {
    fn find_workspace(&self, cwd: &str) -> Result<PathBuf> {
        ensure!(cwd.starts_with("/w"), "that is no workspace");
        Ok(cwd.into())
    }

    fn check_workspace_files(&self, _workspace: &Path) -> Result<()> {
        self.check()
    }

    fn check_model(&self, model: &str, is_selected: bool, _workspace: &Path) -> Result<()> {
        ensure!(is_selected || model == CHOSEN_MODEL, ModelNotChosen("select a model".into()));
        self.check()
    }

    fn read_link(&self, _workspace: &Path, _file: &Path) -> Result<Attachment> {
        self.check().map(|()| Attachment::Text("content".into()))
    }

    fn open_tool_server(&self) -> Result<Option<ToolServer>> {
        Ok(None)
    }

    fn wait_for_tools(&self, _session: &str) -> Result<()> {
        Ok(())
    }

    fn renew_login(&self) -> Result<()> {
        self.check()
    }

    fn recorded_sessions(&self, _record: Record) -> Result<Vec<String>> {
        self.check().map(|()| Vec::new())
    }

    fn read_record(&self, _record: Record, _session: &str) -> Option<String> {
        None
    }

    fn write_record(&self, _record: Record, _session: &str, _text: &str) -> Result<()> {
        self.check()
    }

    fn erase(&self, _session: &str) -> Result<()> {
        self.check()
    }
}

/// An agent that does its own reading, and may have to be put into a mode.
fn plain_rules(required_mode: Option<&'static str>) -> GuardRules {
    GuardRules { modes: &["ask"], required_mode, extensions: &["x/question"], can_delete: true, ..Default::default() }
}

/// An agent whose sessions open in our folder, and whose models are checked.
fn confined_rules() -> GuardRules {
    GuardRules { session_folder: Some("/ours".into()), checks_models: true, ..Default::default() }
}

/// A guard, and the tasks that it has asked for. Each method returns the guard's messages, in a few words each.
struct Rig {
    guard: Guard,
    tasks: Vec<Task>,
}

impl Rig {
    /// With the session `s` open in `/w`, on `CHOSEN_MODEL`. That took the agent's request 1.
    fn new(rules: GuardRules) -> Self {
        let mut rig = Self { guard: Guard::new(rules), tasks: Vec::new() };
        rig.pass(Side::Client, r#"{"id":0,"method":"session/new","params":{"cwd":"/w"}}"#);
        let model = format!(r#"[{{"id":"model","currentValue":"{CHOSEN_MODEL}"}}]"#);
        rig.pass(Side::Agent, &format!(r#"{{"id":1,"result":{{"sessionId":"s","configOptions":{model}}}}}"#));
        rig
    }

    /// Leaves the message's tasks unfinished.
    fn start(&mut self, from: Side, message: &str) -> Vec<String> {
        let effects = self.guard.handle(from, message);
        self.take(effects)
    }

    /// Finishes the oldest task.
    fn finish(&mut self, disk: Disk) -> Vec<String> {
        let effects = self.guard.finish(self.tasks.remove(0).run(&disk));
        self.take(effects)
    }

    /// Finishes every task on a working disk.
    fn pass(&mut self, from: Side, message: &str) -> Vec<String> {
        let mut messages = self.start(from, message);
        while !self.tasks.is_empty() {
            messages.extend(self.finish(Disk::Working));
        }
        messages
    }

    fn take(&mut self, effects: Vec<Effect>) -> Vec<String> {
        let mut messages = Vec::new();
        for effect in effects {
            match effect {
                Effect::ToAgent(message) => messages.push(format!("agent: {}", describe(&message))),
                Effect::ToClient(message) => messages.push(format!("client: {}", describe(&message))),
                Effect::Run(task) => self.tasks.push(*task),
                Effect::Deadline(_) | Effect::Tools { .. } => {}
            }
        }
        messages
    }
}

fn describe(message: &str) -> String {
    let message: Value = rpc::parse(message).unwrap();
    if let Some(method) = message["method"].as_str() {
        return format!("{method} {}", message["params"]);
    }
    if let Some(reason) = message["error"]["data"]["dexly"]["reason"].as_str() {
        return format!("error {reason} for {}", message["id"]);
    }
    match message["error"]["code"].as_i64() {
        Some(code) => format!("error {code} for {}", message["id"]),
        None => {
            format!("result {} for {}", message["result"].get("outcome").unwrap_or(&message["result"]), message["id"])
        }
    }
}

fn model_report(model: &str) -> String {
    let update = format!(r#"{{"configOptions":[{{"id":"model","currentValue":"{model}"}}]}}"#);
    format!(r#"{{"method":"session/update","params":{{"sessionId":"s","update":{update}}}}}"#)
}
