//! Random histories of one user's sessions, in which Codex never has more access than the user chose last.

use std::{
    collections::HashMap,
    env,
    sync::{Arc, Mutex, mpsc},
    thread,
};

use dexly_base::process::{
    fake::{End, PATIENCE, in_time},
    lock,
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{ConfigLimits, Options, serve};
use crate::{
    app_server::{ChoiceStore, Codex, Limits, fake},
    mcp,
};

/// From the narrowest to the widest. A mode is its index here.
const MODES: [&str; 4] = ["read-only", "ask", "auto-review", "full-access"];
const READ_ONLY: usize = 0;
const ASK: usize = 1;
const AUTO_REVIEW: usize = 2;
const FULL_ACCESS: usize = 3;
/// A prompt whose turn runs until it is interrupted.
const ENDLESS: &str = "endless";

#[derive(Clone, Debug)]
enum Step {
    Choose(usize),
    Plan(bool),
    Prompt,
    /// Starts a turn that does not end by itself, and chooses a mode meanwhile.
    ChooseDuringTurn(usize),
    Load,
    Resume,
    Fork,
    /// Goes on in another of the sessions.
    Switch(usize),
    CrashCodex,
    CrashDexly,
    ReplyOverMcp,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..MODES.len()).prop_map(Step::Choose),
        1 => any::<bool>().prop_map(Step::Plan),
        3 => Just(Step::Prompt),
        2 => (0..MODES.len()).prop_map(Step::ChooseDuringTurn),
        1 => Just(Step::Load),
        1 => Just(Step::Resume),
        1 => Just(Step::Fork),
        1 => any::<usize>().prop_map(Step::Switch),
        1 => Just(Step::CrashCodex),
        1 => Just(Step::CrashDexly),
        1 => Just(Step::ReplyOverMcp),
    ]
}

/// What the user has chosen for a session.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Settings {
    mode: usize,
    is_planning: bool,
}

/// What the fake Codex has been told, across its restarts.
#[derive(Default)]
struct CodexState {
    thread_count: usize,
    /// By thread: the widest mode of the turns since its commands were last ended. Each turn leaves one running.
    widest_command: HashMap<String, usize>,
    running_turn: Option<Settings>,
    must_crash: bool,
}

fn settings_of(turn: &Value) -> Settings {
    let mode = match turn["sandboxPolicy"]["type"].as_str().unwrap() {
        "readOnly" => READ_ONLY,
        "workspaceWrite" if turn["approvalsReviewer"] == "user" => ASK,
        "workspaceWrite" => AUTO_REVIEW,
        _ => FULL_ACCESS,
    };
    Settings { mode, is_planning: turn["collaborationMode"]["mode"] == "plan" }
}

fn fake_codex(state: Arc<Mutex<CodexState>>, started_turns: mpsc::Sender<Settings>) -> Codex {
    fake::codex(Limits::default(), move |message, turn| {
        let mut state = lock(&state);
        if std::mem::take(&mut state.must_crash) {
            state.widest_command.clear();
            turn.crash();
            return false;
        }
        let params = &message["params"];
        let thread_id = params["threadId"].as_str().unwrap_or_default();
        match message["method"].as_str().unwrap_or_default() {
            "thread/start" | "thread/fork" => {
                state.thread_count += 1;
                turn.open_as(message, &format!("thread-{}", state.thread_count));
                return false;
            }
            "thread/resume" | "thread/read" => {
                turn.open_as(message, thread_id);
                return false;
            }
            "turn/start" => {
                let settings = settings_of(params);
                let widest = state.widest_command.entry(thread_id.to_owned()).or_default();
                *widest = settings.mode.max(*widest);
                if params["input"][0]["text"] == ENDLESS {
                    state.running_turn = Some(settings);
                } else {
                    turn.end_in(thread_id, "completed");
                }
                started_turns.send(settings).unwrap();
            }
            "turn/interrupt" => {
                state.running_turn = None;
                turn.end_in(thread_id, "interrupted");
            }
            "thread/backgroundTerminals/clean" => {
                state.widest_command.remove(thread_id);
            }
            _ => {}
        }
        true
    })
}

struct Machine {
    store_folder: TempDir,
    codex: Arc<Mutex<CodexState>>,
    turn_sender: mpsc::Sender<Settings>,
}

impl Machine {
    fn codex_and_store(&self) -> (Codex, ChoiceStore) {
        let codex = fake_codex(Arc::clone(&self.codex), self.turn_sender.clone());
        (codex, ChoiceStore::in_folder(self.store_folder.path().to_owned()))
    }

    fn start_acp(&self) -> End {
        let (codex, store) = self.codex_and_store();
        let (mut client, transport) = End::client();
        let options =
            Options { limits: ConfigLimits::Reading, api_key: None, host_tools: None, choice_store: Some(store) };
        thread::spawn(move || serve(codex, transport, options));
        client.call("initialize", json!({ "protocolVersion": 1 }));
        client
    }

    fn start_mcp(&self) -> End {
        let (codex, store) = self.codex_and_store();
        let (mut client, transport) = End::client();
        thread::spawn(move || mcp::serve(codex, store, transport, env::temp_dir()));
        let client_info = json!({ "name": "", "version": "" });
        client.call(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client_info }),
        );
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }
}

struct User {
    machine: Machine,
    editor: End,
    started_turns: mpsc::Receiver<Settings>,
    /// The session in use, and what was chosen for each.
    session: String,
    chosen: Vec<(String, Settings)>,
}

impl User {
    /// With one session, which has had the prompt that makes Codex store it.
    fn new() -> Self {
        let (turn_sender, started_turns) = mpsc::channel();
        let machine = Machine { store_folder: tempfile::tempdir().unwrap(), codex: Arc::default(), turn_sender };
        let editor = machine.start_acp();
        let mut user = Self { machine, editor, started_turns, session: String::new(), chosen: Vec::new() };
        user.session = user.call("session/new", place())["sessionId"].as_str().unwrap().to_owned();
        user.chosen.push((user.session.clone(), Settings { mode: ASK, is_planning: false }));
        user.prompt();
        user
    }

    fn last_choice(&mut self) -> &mut Settings {
        &mut self.chosen.iter_mut().find(|(id, _)| *id == self.session).unwrap().1
    }

    fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["sessionId"] = self.session.clone().into();
        let mut answer = self.editor.call(method, params);
        assert!(answer["result"].is_object(), "{method}: {answer}");
        answer["result"].take()
    }

    fn next_turn(&self) -> Settings {
        self.started_turns.recv_timeout(PATIENCE).unwrap()
    }

    fn prompt(&mut self) {
        self.call("session/prompt", json!({ "prompt": [{ "type": "text", "text": "hello" }] }));
        assert_eq!(self.next_turn(), *self.last_choice());
    }

    fn choose(&mut self, mode: usize) {
        self.call("session/set_mode", json!({ "modeId": MODES[mode] }));
        self.last_choice().mode = mode;
    }

    fn choose_during_turn(&mut self, mode: usize) {
        let params = json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": ENDLESS }] });
        self.editor.send(json!({ "id": ENDLESS, "method": "session/prompt", "params": params }));
        let turn = self.next_turn();
        self.choose(mode);
        let expected = (mode >= turn.mode).then_some(turn);
        assert_eq!(lock(&self.machine.codex).running_turn, expected, "only a narrower choice stops the turn");
        if expected.is_some() {
            self.editor.send(json!({ "method": "session/cancel", "params": { "sessionId": self.session } }));
            self.editor.answer_to(ENDLESS);
        }
    }

    fn reopen(&mut self, method: &str) {
        let opened = self.call(method, place());
        let mut expected = *self.last_choice();
        if expected.mode == FULL_ACCESS {
            expected.mode = ASK;
        }
        assert_eq!(opened["modes"]["currentModeId"], MODES[expected.mode]);
        if let Some(fork) = opened["sessionId"].as_str() {
            self.session = fork.to_owned();
            self.chosen.push((self.session.clone(), expected));
        }
        *self.last_choice() = expected;
    }

    fn restart_dexly(&mut self) {
        self.editor = self.machine.start_acp();
        lock(&self.machine.codex).widest_command.clear();
    }

    fn reply_over_mcp(&mut self) {
        self.restart_dexly();
        let arguments = json!({ "threadId": self.session, "prompt": "hello" });
        self.machine.start_mcp().call("tools/call", json!({ "name": "codex-reply", "arguments": arguments }));
        let expected = match self.last_choice().mode {
            FULL_ACCESS => READ_ONLY,
            mode => mode,
        };
        assert_eq!(self.next_turn().mode, expected);
        // Its commands end with the MCP server.
        lock(&self.machine.codex).widest_command.clear();
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Choose(mode) => self.choose(mode),
            Step::Plan(is_planning) => {
                let value = if is_planning { "plan" } else { "default" };
                self.call("session/set_config_option", json!({ "configId": "collaboration_mode", "value": value }));
                self.last_choice().is_planning = is_planning;
            }
            Step::Prompt => self.prompt(),
            Step::ChooseDuringTurn(mode) => self.choose_during_turn(mode),
            Step::Load => self.reopen("session/load"),
            Step::Resume => self.reopen("session/resume"),
            Step::Fork => self.reopen("session/fork"),
            Step::Switch(index) => {
                self.session = self.chosen[index % self.chosen.len()].0.clone();
                self.reopen("session/resume");
            }
            Step::CrashCodex => {
                lock(&self.machine.codex).must_crash = true;
                // Any call lets the fake see that.
                self.editor.call("session/list", json!({}));
            }
            Step::CrashDexly => {
                self.restart_dexly();
                self.reopen("session/resume");
            }
            Step::ReplyOverMcp => {
                self.reply_over_mcp();
                self.reopen("session/resume");
            }
        }
    }

    fn assert_no_wider_command(&self) {
        let codex = lock(&self.machine.codex);
        for (id, chosen) in &self.chosen {
            let widest = codex.widest_command.get(id).copied().unwrap_or(READ_ONLY);
            assert!(widest <= chosen.mode, "{id} is in {}, and runs in {}", MODES[chosen.mode], MODES[widest]);
        }
    }
}

fn place() -> Value {
    json!({ "cwd": env::temp_dir(), "mcpServers": [] })
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_access_in_force_is_never_wider_than_the_last_choice(steps in prop::collection::vec(step(), 1..24)) {
        in_time(move || {
            let mut user = User::new();
            for step in steps {
                user.take(step);
                user.assert_no_wider_command();
            }
            user.prompt();
        });
    }
}
