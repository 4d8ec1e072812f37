//! The browser's end of a native-messaging port.

use std::{
    io::{self, BufReader, Read, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use dexly_base::wire::rpc;
use dexly_schema::{
    bridge::{ConnectParams, ConnectRequest, ConnectRequestKind, kind},
    host,
};
use serde_json::Value;

pub struct Port {
    pub child: Child,
    pub output: BufReader<ChildStdout>,
    body: Vec<u8>,
}

pub fn write_frame(input: &mut impl Write, body: &str) -> io::Result<()> {
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    input.write_all(&[&length.to_ne_bytes(), body.as_bytes()].concat())
}

pub fn read_frame(output: &mut impl Read, body: &mut Vec<u8>) -> Result<()> {
    let mut header = [0; 4];
    output.read_exact(&mut header).context("the host closed the port")?;
    let length = u32::from_ne_bytes(header) as usize;
    ensure!(length <= host::FRAME_LIMIT, "the host sent a frame of {length} bytes, which Chrome refuses");
    body.resize(length, 0);
    Ok(output.read_exact(body)?)
}

impl Port {
    pub fn open(command: &mut Command) -> Result<Self> {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let output = BufReader::with_capacity(64 * 1024, child.stdout.take().context("stdout is piped")?);
        Ok(Self { child, output, body: Vec::new() })
    }

    pub fn input(&mut self) -> Result<&mut ChildStdin> {
        self.child.stdin.as_mut().context("the port is closed")
    }

    pub fn send(&mut self, body: &str) -> Result<()> {
        Ok(write_frame(self.input()?, body)?)
    }

    pub fn receive(&mut self) -> Result<&[u8]> {
        read_frame(&mut self.output, &mut self.body)?;
        Ok(&self.body)
    }

    /// With no id, the host connects Codex.
    pub fn connect(&mut self, agent_id: Option<&str>) -> Result<()> {
        let params =
            ConnectParams { agent_id: agent_id.map(|id| id.to_owned().into()), profile: None, browser_chat: None };
        let request =
            ConnectRequest { kind: ConnectRequestKind::HostConnect, params: Some(params), request_id: "1".parse()? };
        self.send(&rpc::text(&request))?;
        let reply: Value = serde_json::from_slice(self.receive()?)?;
        ensure!(reply["kind"] == kind::HOST_RESULT, "host/connect failed: {}", reply["message"]);
        Ok(())
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        // The host ends when its input closes, and must not be stuck on a full pipe meanwhile.
        self.child.stdin = None;
        let _ = io::copy(&mut self.output, &mut io::sink());
        let _ = self.child.wait();
    }
}
