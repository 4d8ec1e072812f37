//! Random histories of a session, in which each message and each command has one ending, and a true one.

mod codex;

use std::{
    collections::{HashMap, HashSet},
    env,
    io::{self, BufReader},
    iter, mem,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use dexly_base::process::{
    fake::{End, in_time},
    lock,
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::codex::{Act, THREAD, World};
use super::{ConfigLimits, Options, serve};
use crate::app_server::ChoiceStore;

#[derive(Clone, Debug)]
enum Step {
    Prompt,
    Steer,
    Review,
    Status {
        as_steering: bool,
    },
    Stop,
    Narrow,
    Reload,
    /// With `hears_the_rest` the client reads until `dexly acp` has quit. Otherwise it is as if that was killed.
    Restart {
        hears_the_rest: bool,
    },
    Codex(Act),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        5 => Just(Step::Prompt),
        5 => Just(Step::Steer),
        1 => Just(Step::Review),
        1 => any::<bool>().prop_map(|as_steering| Step::Status { as_steering }),
        2 => Just(Step::Stop),
        1 => Just(Step::Narrow),
        1 => Just(Step::Reload),
        1 => any::<bool>().prop_map(|hears_the_rest| Step::Restart { hears_the_rest }),
        3 => Just(Step::Codex(Act::TakeInput)),
        5 => Just(Step::Codex(Act::StartCommand)),
        2 => (0..4).prop_map(|exit_code| Step::Codex(Act::FinishCommand { exit_code })),
        2 => prop::sample::select(&["completed", "failed"]).prop_map(|status| Step::Codex(Act::EndTurn { status })),
        2 => any::<bool>().prop_map(|after_storing| Step::Codex(Act::Crash { after_storing })),
    ]
}

struct Editor {
    folder: TempDir,
    world: Arc<Mutex<World>>,
    end: End,
    server: JoinHandle<anyhow::Result<()>>,
    request_count: usize,
    unanswered: HashSet<String>,
    /// By message: what it was told, once it has been.
    is_delivered: HashMap<String, Option<bool>>,
    /// Those messages that the model is not meant to get.
    reports: HashSet<String>,
    /// By command: its last update, once that has come.
    command_ends: HashMap<String, Option<Value>>,
}

fn start_server(folder: &TempDir, world: &Arc<Mutex<World>>) -> (End, JoinHandle<anyhow::Result<()>>) {
    let choice_store = Some(ChoiceStore::in_folder(folder.path().to_owned()));
    let options = Options { limits: ConfigLimits::Reading, api_key: None, host_tools: None, choice_store };
    let codex = codex::start(world);
    let (mut end, transport) = End::client();
    let server = thread::spawn(move || serve(codex, transport, options));
    end.call("initialize", json!({ "protocolVersion": 1 }));
    (end, server)
}

fn place() -> Value {
    json!({ "cwd": env::temp_dir(), "mcpServers": [] })
}

impl Editor {
    /// With a session that has had the prompt which makes Codex store it.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let world: Arc<Mutex<World>> = Arc::default();
        lock(&world).thread_file = folder.path().join("rollout");
        let (end, server) = start_server(&folder, &world);
        let mut editor = Self {
            folder,
            world,
            end,
            server,
            request_count: 0,
            unanswered: HashSet::new(),
            is_delivered: HashMap::new(),
            reports: HashSet::new(),
            command_ends: HashMap::new(),
        };
        editor.call("session/new", place());
        editor.send_message("session/prompt", "");
        while !editor.unanswered.is_empty() {
            editor.take(Step::Codex(Act::EndTurn { status: "completed" }));
        }
        editor
    }

    fn send(&mut self, method: &str, params: impl FnOnce(&str) -> Value) -> String {
        self.request_count += 1;
        let id = format!("request-{}", self.request_count);
        let mut params = params(&id);
        params["sessionId"] = THREAD.into();
        self.end.send(json!({ "id": id, "method": method, "params": params }));
        self.unanswered.insert(id.clone());
        id
    }

    /// Its id is that of its request. `/review ` gets that as its instructions.
    fn send_message(&mut self, method: &str, start: &str) -> String {
        let id = self.send(method, |id| {
            let text = if start == "/status" { start.to_owned() } else { format!("{start}{id}") };
            json!({ "prompt": [{ "type": "text", "text": text }], "_meta": { "dexly": { "messageId": id } } })
        });
        self.is_delivered.insert(id.clone(), None);
        id
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, |_| params);
        loop {
            let message = self.end.receive().unwrap();
            self.hear(&message);
            if message["id"] == id {
                return message;
            }
        }
    }

    fn hear(&mut self, message: &Value) {
        if let Some(id) = message["id"].as_str() {
            assert!(self.unanswered.remove(id), "{id} is answered twice");
            return self.check_answer(id, message);
        }
        let update = &message["params"]["update"];
        let delivery = &update["_meta"]["dexly"]["delivery"];
        if let Some(id) = delivery["messageId"].as_str() {
            let earlier = self.is_delivered.insert(id.to_owned(), delivery["delivered"].as_bool());
            assert_eq!(earlier, Some(None), "{id} ends twice");
        }
        let Some(id) = update["toolCallId"].as_str() else { return };
        let is_over = update["status"] == "completed" || update["status"] == "failed";
        let earlier = self.command_ends.insert(id.to_owned(), is_over.then(|| update.clone()));
        assert_eq!(earlier.flatten(), None, "{id} goes on after its end");
    }

    fn check_answer(&self, id: &str, answer: &Value) {
        let Some(told) = self.is_delivered.get(id) else { return };
        let result = &answer["result"];
        if result["outcome"] != "injected" {
            let is_delivered =
                result["_meta"]["dexly"]["delivered"] == true || answer["error"]["data"]["dexly"]["delivered"] == true;
            assert_eq!(*told, Some(is_delivered), "{answer}");
        }
    }

    fn restart(&mut self, hears_the_rest: bool) {
        let (closed_input, closed_output) = io::pipe().unwrap();
        let End { input, output } =
            mem::replace(&mut self.end, End { input: BufReader::new(closed_input), output: closed_output });
        let mut old = End { input, output: io::pipe().unwrap().1 };
        drop(output);
        let rest = thread::spawn(move || iter::from_fn(|| old.receive()).collect::<Vec<_>>());
        // One Codex at a time has the thread.
        mem::replace(&mut self.server, thread::spawn(|| Ok(()))).join().unwrap().unwrap();
        let rest = rest.join().unwrap();
        if hears_the_rest {
            for message in rest {
                self.hear(&message);
            }
            self.assert_all_has_ended();
        }
        self.unanswered.clear();
        self.command_ends.retain(|_, end| end.is_some());

        (self.end, self.server) = start_server(&self.folder, &self.world);
        self.call("session/resume", place());
        let answer = self.call("_dexly/deliveries", json!({}));
        let deliveries = answer["result"]["deliveries"].as_array().unwrap();
        for (id, told) in &mut self.is_delivered {
            let is_listed = deliveries.iter().any(|delivery| delivery["messageId"] == **id);
            assert_eq!(*told.get_or_insert(is_listed), is_listed, "{id} after a restart");
        }
    }

    fn stop(&mut self) {
        self.end.send(json!({ "method": "session/cancel", "params": { "sessionId": THREAD } }));
        self.hear_all_answers();
    }

    fn hear_all_answers(&mut self) {
        while !self.unanswered.is_empty() {
            let message = self.end.receive().unwrap();
            self.hear(&message);
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Prompt => _ = self.send_message("session/prompt", ""),
            Step::Steer => _ = self.send_message("_session/steering", ""),
            Step::Review => _ = self.send_message("session/prompt", "/review "),
            Step::Status { as_steering } => {
                let id = self.send_message(if as_steering { "_session/steering" } else { "session/prompt" }, "/status");
                self.reports.insert(id);
            }
            Step::Stop => self.stop(),
            Step::Narrow => {
                for mode in ["read-only", "ask"] {
                    self.call("session/set_mode", json!({ "modeId": mode }));
                }
            }
            Step::Reload => _ = self.call("session/load", place()),
            Step::Restart { hears_the_rest } => self.restart(hears_the_rest),
            Step::Codex(act) => {
                // The first call lets what was sent before get ahead.
                self.call("session/list", json!({}));
                lock(&self.world).next_act = Some(act);
                self.call("session/list", json!({}));
            }
        }
    }

    fn assert_all_has_ended(&self) {
        let world = lock(&self.world);
        assert_eq!(self.unanswered, HashSet::new());
        for (id, told) in &self.is_delivered {
            let is_delivered = told.unwrap_or_else(|| panic!("{id} has no ending"));
            let expected = usize::from(is_delivered && !self.reports.contains(id));
            assert_eq!(world.model_has.iter().filter(|had| *had == id).count(), expected, "{id} was told {told:?}");
        }
        for (id, end) in &self.command_ends {
            let end = end.as_ref().unwrap_or_else(|| panic!("{id} has no ending"));
            let exit_code = world.exit_codes.get(id);
            assert_eq!(end["rawOutput"]["exitCode"], json!(exit_code), "{end}");
            let cause = end["_meta"]["dexly"]["stopped"].as_str();
            assert_eq!(cause.is_some_and(|cause| cause != "unknown"), exit_code.is_none(), "{end}");
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 40, ..Config::default() })]

    #[test]
    fn each_message_and_each_command_has_one_true_ending(steps in prop::collection::vec(step(), 1..32)) {
        in_time(move || {
            let mut editor = Editor::new();
            for step in steps {
                editor.take(step);
            }
            editor.call("session/close", json!({}));
            editor.hear_all_answers();
            editor.assert_all_has_ended();
        });
    }
}
