//! Starts each program under test and reads what it costs.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{self, Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use dexly_schema::bridge::kind;
use serde_json::json;
use tempfile::TempDir;

use crate::port::Port;

/// Stands in for every agent: after one line of input it writes `$LOAD`, if set, and then echoes.
const AGENT: &str =
    "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 9.9.9\n[ \"$LOAD\" ] && read line && cat \"$LOAD\"\nexec cat\n";
const PING: &str = r#"{"kind":"codex/jsonrpc","payload":{"method":"ping"}}"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Cat,
    Node,
    Dexly,
}

pub struct Bench {
    home: TempDir,
    dexly: PathBuf,
    node: PathBuf,
    baseline: PathBuf,
}

pub struct Relay {
    subject: Subject,
    port: Port,
}

impl Bench {
    pub fn new(dexly: &Path, node: &Path, baseline: &Path) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let agent = home.path().join("agent");
        fs::write(&agent, AGENT)?;
        Command::new("chmod").arg("+x").arg(agent).status()?;
        let bench = Self { home, dexly: path::absolute(dexly)?, node: node.to_owned(), baseline: baseline.to_owned() };
        // The first start learns the agents' versions.
        bench.start(Subject::Dexly)?;
        Ok(bench)
    }

    pub fn folder(&self) -> &Path {
        self.home.path()
    }

    /// Returns once the first health request has been answered.
    pub fn start(&self, subject: Subject) -> Result<Port> {
        self.start_with(subject, None)
    }

    fn start_with(&self, subject: Subject, load: Option<&Path>) -> Result<Port> {
        let (program, argument) = match subject {
            Subject::Cat => (Path::new("/bin/cat"), Path::new("-")),
            Subject::Node => (&*self.node, &*self.baseline),
            Subject::Dexly => (&*self.dexly, Path::new("host")),
        };
        let mut command = Command::new(program);
        command
            .arg(argument)
            .env_clear()
            .env("HOME", self.folder())
            .env("PATH", "/usr/bin:/bin")
            .envs(load.map(|load| ("LOAD", load)));
        for agent in ["CODEX", "OPENCODE", "DEEPSEEK"] {
            command.env(format!("DEXLY_COMPANION_{agent}_PATH"), self.folder().join("agent"));
        }
        let mut port = Port::open(&mut command)?;
        port.send(&json!({ "kind": kind::HOST_HEALTH, "requestId": "1" }).to_string())?;
        port.receive()?;
        Ok(port)
    }

    pub fn connect(&self, subject: Subject, load: Option<&Path>) -> Result<Relay> {
        let mut port = self.start_with(subject, load)?;
        if subject != Subject::Cat {
            port.connect(None)?;
        }
        Ok(Relay { subject, port })
    }
}

impl Relay {
    /// One round trip, in microseconds.
    pub fn ping(&mut self) -> Result<f64> {
        let started = Instant::now();
        self.port.send(PING)?;
        self.port.receive()?;
        Ok(started.elapsed().as_secs_f64() * 1e6)
    }

    /// CPU milliseconds, peak MiB and MiB afterwards, for passing `load` from the agent to the browser.
    pub fn flood(&mut self, load: &Path) -> Result<[f64; 3]> {
        let before = self.cpu()?;
        if self.subject == Subject::Cat {
            let mut file = File::open(load)?;
            let input = self.port.child.stdin.as_mut().context("open")?;
            let mut copy = self.port.output.by_ref().take(file.metadata()?.len());
            thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut file, input));
                io::copy(&mut copy, &mut io::sink())
            })?;
        } else {
            // The first line starts the load, and the echo of the second follows it.
            self.port.send(PING)?;
            self.port.send(PING)?;
            while self.port.receive()? != PING.as_bytes() {}
        }
        Ok([self.cpu()? - before, self.memory("VmHWM:")?, self.settled_memory()?])
    }

    pub fn settled_memory(&self) -> Result<f64> {
        thread::sleep(Duration::from_millis(300));
        self.memory("VmRSS:")
    }

    /// All but the mapped files, which are mostly code.
    pub fn private_memory(&self) -> Result<f64> {
        self.memory("RssAnon:")
    }

    fn memory(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.port.child.id()))?;
        Ok(first_number(status.split_once(field).context("no such field")?.1)? / 1024.0)
    }

    /// User and system time of all threads.
    fn cpu(&self) -> Result<f64> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.port.child.id()))?;
        threads.map(|thread| Ok(first_number(&fs::read_to_string(thread?.path().join("schedstat"))?)? / 1e6)).sum()
    }
}

fn first_number(text: &str) -> Result<f64> {
    Ok(text.split_whitespace().next().context("no number")?.parse()?)
}
