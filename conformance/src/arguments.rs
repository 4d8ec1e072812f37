//! The command line.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, Parser};
use dexly_conformance::{probe, reports::Reporting, rules::Policy, transcript::Hints};

#[derive(Parser)]
#[command(version, about, after_help = "Exit codes: 0 conforms; 1 violations; 2 unusable input.")]
pub enum Command {
    /// Check logs against the schemas and the protocol's rules
    Check {
        #[command(flatten)]
        hints: Hints,
        #[command(flatten)]
        judging: Judging,
        #[command(flatten)]
        reporting: Reporting,
        /// Logs in any of the known shapes, or folders of them; `-` is stdin
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Run an agent on our stdio, and write a scrubbed transcript
    Record {
        file: PathBuf,
        /// The agent, with its arguments
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Play the agent of a recording on stdio, and check what the client sends
    Mock {
        #[command(flatten)]
        hints: Hints,
        #[command(flatten)]
        judging: Judging,
        /// Which of the recording's connections to play
        #[arg(long, value_name = "N", default_value_t = 1)]
        connection: usize,
        file: PathBuf,
    },
    /// Drive a live ACP agent or Codex app-server, and report on each rule
    Probe {
        #[command(flatten)]
        judging: Judging,
        #[command(flatten)]
        reporting: Reporting,
        #[command(flatten)]
        options: probe::Options,
    },
    /// List the rules, with their sources
    Rules,
    /// Play both sides through a real dexly, and compare what comes out with what went in
    Replay {
        #[command(flatten)]
        hints: Hints,
        /// The binary to test [default: the dexly beside this program]
        #[arg(long)]
        dexly: Option<PathBuf>,
        #[command(flatten)]
        reporting: Reporting,
        /// Recordings, or folders of them
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Measure the relay beside the Node baseline; `conformance/benchmark` runs this
    #[command(hide = true)]
    Bench { dexly: PathBuf, node: PathBuf, baseline: PathBuf },
    #[cfg(unix)]
    #[command(name = dexly_base::process::keeper::COMMAND, hide = true)]
    Keep { mark: u64 },
}

#[derive(Args)]
pub struct Judging {
    #[command(flatten)]
    pub policy: Policy,
    /// Use this in place of the pinned schema: codex@VERSION, acp@VERSION or a file
    #[arg(long = "schema", value_name = "VERSION|FILE")]
    pub schemas: Vec<String>,
}
