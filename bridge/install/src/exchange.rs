//! Starts a host as a browser would, and asks it for its health.

use std::{io::Write, path::Path, sync::mpsc, thread, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use dexly_base::{
    machine::{HOME_VARIABLE, Machine, os::Os},
    process::{Launch, Tail, Tree},
    wire::frame::{self, Frame, FrameReader},
};
use dexly_schema::{
    bridge::{AgentDescriptor, HealthParams, HealthRequest, HealthRequestKind, HealthResult, kind},
    host,
};
use serde::Deserialize;
use serde_json::Value;

use super::registration;

/// Longer than the host's own limits for asking agents about themselves.
const TIME_LIMIT: Duration = Duration::from_secs(40);
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// What a desktop session gives a browser.
const DESKTOP_VARIABLES: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "TMPDIR",
    "APPDATA",
    "COMSPEC",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMDATA",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERPROFILE",
];

pub fn health(machine: &Machine, program: &Path) -> Result<HealthResult> {
    let request = health_request_frame()?;
    let launch = as_a_browser(machine, program);
    let (tree, mut pipes) = Tree::spawn(&launch).with_context(|| format!("cannot start {}", program.display()))?;
    let stderr = Tail::drain(pipes.stderr, &launch);
    // A host that has already ended is reported below, with its stderr.
    drop(pipes.stdin.write_all(&request));

    let (report, reply) = mpsc::sync_channel(1);
    thread::spawn(move || report.send(FrameReader::new(pipes.stdout, host::FRAME_LIMIT).read()));
    let reply = reply.recv_timeout(TIME_LIMIT);
    drop(pipes.stdin);
    let status = tree.wait(EXIT_GRACE);
    tree.stop();
    let result = match reply {
        Ok(Ok(Some(Frame::Whole(body)))) => read_result(&body),
        Ok(Ok(Some(_))) => Err(anyhow!("its output is not a frame")),
        Ok(Ok(None) | Err(_)) => {
            let status = status.map(|status| status.to_string()).unwrap_or_default();
            Err(anyhow!("it ended ({status}) {}", stderr.finish().trim()))
        }
        Err(_) => Err(anyhow!("it was silent for {} s", TIME_LIMIT.as_secs())),
    };
    result.with_context(|| format!("{} did not answer a health request", program.display()))
}

fn health_request_frame() -> Result<Vec<u8>> {
    let request = HealthRequest {
        kind: HealthRequestKind::HostHealth,
        request_id: "health".parse()?,
        params: Some(HealthParams { all_agents: Some(true) }),
    };
    let json = serde_json::to_vec(&request)?;
    let mut frame = Vec::new();
    frame::write(&mut frame, |body| body.extend(json));
    Ok(frame)
}

fn read_result(body: &[u8]) -> Result<HealthResult> {
    let mut reply: Value = serde_json::from_slice(body)?;
    if reply["kind"] != kind::HOST_RESULT {
        bail!("it answered {}: {}", reply["kind"], reply["message"]);
    }
    // A later release may describe agents or values that this one does not know.
    if let Some(agents) = reply.pointer_mut("/result/agents").and_then(Value::as_array_mut) {
        agents.retain(|agent| AgentDescriptor::deserialize(agent).is_ok());
    }
    Ok(serde_json::from_value(reply["result"].take())?)
}

fn as_a_browser(machine: &Machine, program: &Path) -> Launch {
    let mut launch = machine.launch(program).args([registration::origin(host::EXTENSION_IDS[0])]);
    launch.env.retain(|name, _| DESKTOP_VARIABLES.iter().any(|kept| name == kept));
    // A binary that is still being proved does not lie in our folder yet, and so cannot find it.
    if !program.starts_with(machine.layout.bin()) {
        launch = launch.env(HOME_VARIABLE, &machine.layout.root);
    }
    match machine.os {
        Os::Windows => {
            launch.args(["--parent-window=0"]).env("PATH", machine.folder("SYSTEMROOT", "").join("System32"))
        }
        _ => launch.env("PATH", "/usr/bin:/bin"),
    }
}
