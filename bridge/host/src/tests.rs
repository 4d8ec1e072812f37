//! The host on pipes, with agents that are threads.

use std::{
    env, fs,
    io::Write,
    sync::{Mutex, mpsc},
    thread::{self, JoinHandle},
    time::Duration,
};

use dexly_base::{
    machine::{Machine, files, os::Os},
    process::{
        fake::{self, End, in_time},
        lock,
    },
    wire::{
        MIB,
        frame::{self, Frame, FrameReader},
    },
};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Limits, serve};

struct Extension {
    frames: FrameReader<std::io::PipeReader>,
    output: std::io::PipeWriter,
    host: JoinHandle<()>,
    home: TempDir,
}

/// A host with the added agents `a` and `b`. `agent` is told which of them it is.
fn open(limits: Limits, agent: impl Fn(&str, End) + Send + Sync + 'static) -> Extension {
    let home = tempfile::tempdir().unwrap();
    let program = env::current_exe().unwrap();
    let machine = Machine::new(Os::CURRENT, home.path().into(), [("PATH", home.path())]);
    let agents = json!({ "a": { "command": program, "args": ["a"] }, "b": { "command": program, "args": ["b"] } });
    files::write(&machine.layout.added_agents(), agents.to_string().as_bytes()).unwrap();
    let spawn = fake::spawner(move |launch, end| agent(launch.args[0].to_str().unwrap(), end));
    let (End { input, output }, transport) = End::client();
    let host = thread::spawn(move || serve(machine, transport, spawn, limits).unwrap());
    Extension { frames: FrameReader::new(input.into_inner(), MIB), output, host, home }
}

/// The agent runs `speak`, and then reads nothing until the returned sender is dropped.
fn open_with_deaf_agent(speak: fn(&mut End)) -> (Extension, mpsc::Sender<()>) {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let port = open(Limits { stall: Duration::from_millis(50), ..Limits::default() }, move |_, mut end| {
        speak(&mut end);
        lock(&released).recv().unwrap_or_default();
    });
    (port, release)
}

fn echo(_: &str, mut end: End) {
    while let Some(message) = end.receive() {
        end.send(message);
    }
}

fn connect(id: &str) -> Value {
    json!({ "kind": "host/connect", "requestId": id, "params": { "agentId": id } })
}

fn traffic(id: &str, payload: Value) -> Value {
    json!({ "kind": "agent/jsonrpc", "agentId": id, "payload": payload })
}

impl Extension {
    /// In one write, so that the host has them all before it answers any.
    fn send(&mut self, messages: impl IntoIterator<Item = Value>) {
        let mut frames = Vec::new();
        for message in messages {
            frame::write(&mut frames, |body| serde_json::to_writer(body, &message).unwrap());
        }
        self.output.write_all(&frames).unwrap();
    }

    fn receive(&mut self) -> Value {
        let Some(Frame::Whole(body)) = self.frames.read().unwrap() else { panic!("the port has closed") };
        serde_json::from_slice(&body).unwrap()
    }

    /// The next message in a few words.
    fn next(&mut self) -> String {
        let message = self.receive();
        let word = |pointer| message.pointer(pointer).and_then(Value::as_str).unwrap_or("-");
        match word("/kind") {
            "host/result" => format!("result {}", word("/requestId")),
            "host/error" => format!("{} {}", word("/code"), word("/details/agentId")),
            _ => format!("{} {}", word("/agentId"), message["payload"]),
        }
    }
}

#[test]
fn traffic_behind_a_connect_reaches_the_new_agent_in_order() {
    in_time(|| {
        let mut port = open(Limits::default(), echo);
        port.send([connect("a")].into_iter().chain((0..500).map(|n| traffic("a", json!({ "n": n })))));
        assert_eq!(port.next(), "result a");
        for n in 0..500 {
            assert_eq!(port.next(), format!(r#"a {{"n":{n}}}"#));
        }
    });
}

#[test]
fn traffic_behind_a_disconnect_is_refused() {
    in_time(|| {
        let mut port = open(Limits::default(), echo);
        port.send([connect("a")]);
        assert_eq!(port.next(), "result a");
        port.send([json!({ "kind": "host/disconnect", "requestId": "end" }), traffic("a", json!({}))]);
        assert_eq!(port.next(), "result end");
        assert_eq!(port.next(), "not_connected -");
    });
}

#[test]
fn nothing_of_an_agent_follows_the_result_that_replaces_it() {
    in_time(|| {
        // `a` ends by itself at a different point of the switch each time.
        let mut port = open(Limits::default(), |id, mut end| match id {
            "a" => {
                let count = end.receive().and_then(|message| message["count"].as_u64()).unwrap_or(0);
                for _ in 0..count {
                    end.send(json!({}));
                }
            }
            _ => echo(id, end),
        });
        for round in 0..200 {
            port.send([connect("a")]);
            assert_eq!(port.next(), "result a");
            port.send([traffic("a", json!({ "count": round * 2 })), connect("b"), traffic("b", json!({}))]);
            let before: Vec<_> = std::iter::from_fn(|| Some(port.next()).filter(|next| next != "result b")).collect();
            let messages = before.strip_suffix(&["agent_exited a".to_owned()]).unwrap_or(&before);
            assert!(messages.iter().all(|message| message == "a {}"), "{before:?}");
            assert_eq!(port.next(), "b {}");
        }
    });
}

#[test]
fn a_refused_connect_leaves_the_running_agent() {
    in_time(|| {
        let mut port = open(Limits::default(), echo);
        let mut web = connect("b");
        web["params"]["profile"] = "web-readonly".into();
        port.send([connect("a"), web, connect("nobody")]);
        let mut replies = [port.next(), port.next(), port.next()];
        replies.sort();
        assert_eq!(replies, ["invalid_request -", "result a", "unsupported b"]);
        port.send([traffic("a", json!({}))]);
        assert_eq!(port.next(), "a {}");
    });
}

#[test]
fn a_connect_while_agents_json_is_broken_is_told_the_file_and_its_line_first() {
    in_time(|| {
        let mut port = open(Limits::default(), echo);
        let path = Machine::new(Os::CURRENT, port.home.path().into(), [("", "")]).layout.added_agents();
        files::write(&path, b"{\n\"a\": [ }").unwrap();
        port.send([connect("a")]);
        let error = port.receive();
        assert_eq!(error["code"], "invalid_request");
        let start = format!("{} line 2: column 8 is not valid JSON; correct it.", path.display());
        assert!(error["message"].as_str().unwrap().starts_with(&start), "{error}");
    });
}

#[test]
fn a_message_that_is_not_json_leaves_nobody_waiting() {
    in_time(|| {
        let mut port = open(Limits::default(), |id, mut end| {
            end.send("\u{1b}(é");
            end.send(r#"{"id":1,"result":{"n":NaN}}"#);
            end.send(r#"{"id":"own","method":"m","params":{"n":NaN}}"#);
            echo(id, end);
        });
        port.send([connect("a")]);
        assert_eq!(port.next(), "result a");

        let in_place_of_the_response = port.receive();
        assert_eq!(in_place_of_the_response["payload"]["id"], 1);
        assert_eq!(in_place_of_the_response["payload"]["error"]["code"], -32603);

        // The host answers the agent's request, and the agent echoes that answer.
        let answer_to_the_request = port.receive();
        assert_eq!(answer_to_the_request["payload"]["id"], "own");
        assert_eq!(answer_to_the_request["payload"]["error"]["code"], -32700);
    });
}

#[test]
fn an_agent_that_stops_reading_is_reported() {
    in_time(|| {
        let (mut port, _release) = open_with_deaf_agent(|_| {});
        port.send([connect("a")]);
        assert_eq!(port.next(), "result a");
        port.send((0..6).map(|_| traffic("a", json!({ "pad": "x".repeat(MIB) }))));
        let error = std::iter::repeat_with(|| port.receive()).find(|error| error["fatal"] == true).unwrap();
        assert!(error["message"].as_str().unwrap().contains("it read no input"), "{error}");
    });
}

#[test]
fn an_agent_that_asks_without_reading_the_answers_is_reported() {
    in_time(|| {
        let (mut port, _release) = open_with_deaf_agent(|end| {
            // Few and long, since each costs a millisecond under Wine.
            for _ in 0..2_000 {
                end.send(format!(r#"{{"id":"{}","method":"m",oops}}"#, "x".repeat(3000)));
            }
        });
        port.send([connect("a")]);
        assert_eq!(port.next(), "result a");
        assert_eq!(port.next(), "agent_exited a");
    });
}

#[test]
fn a_closed_port_ends_the_agents_input_after_its_last_messages() {
    in_time(|| {
        let (report_count, message_count) = mpsc::channel();
        let mut port = open(Limits { close: fake::PATIENCE, ..Limits::default() }, move |_, mut end| {
            report_count.send(std::iter::from_fn(|| end.receive()).count()).unwrap();
        });
        port.send([connect("a"), traffic("a", json!({})), traffic("a", json!({}))]);
        drop(port.output);
        // The connect's result is more than a pipe holds on Windows, so the host ends only if it is read.
        port.frames.read().unwrap();
        port.host.join().unwrap();
        assert_eq!(message_count.recv(), Ok(2));
    });
}

#[test]
fn a_closed_port_is_logged() {
    in_time(|| {
        let mut port = open(Limits { close: fake::PATIENCE, ..Limits::default() }, echo);
        port.send([connect("a")]);
        drop(port.output);
        port.frames.read().unwrap();
        port.host.join().unwrap();
        let layout = Machine::new(Os::CURRENT, port.home.path().into(), [("", "")]).layout;
        let log = fs::read_to_string(layout.log()).unwrap();
        assert!(log.trim_end().ends_with("host stopped: port closed"), "{log}");
    });
}
