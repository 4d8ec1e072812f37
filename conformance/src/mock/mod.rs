//! Plays the agent of a recording to a live client.

mod player;
mod renames;
mod script;

use std::io::{self, Read, Write};

use anyhow::Result;
use serde_json::Value;

use self::{player::Player, script::Script};
use crate::{agent, json::parse, transcript::Transcript};

/// Whether the client kept to the script, and to its end. `complain` hears of each departure at once.
pub fn run(
    transcript: &Transcript<'_>,
    connection: usize,
    input: impl Read,
    mut output: impl Write,
    mut complain: impl FnMut(&str),
) -> Result<bool> {
    let mut player = Player::new(&transcript.name, Script::load(transcript, connection)?);
    let mut has_departed = false;
    let mut written = Ok(());
    let mut flush = |player: &mut Player| {
        for departure in player.departures.drain(..) {
            has_departed = true;
            complain(&departure);
        }
        let lines = player.outbox.drain(..).try_for_each(|message| match message {
            // The agent printed something that was no message.
            Value::String(text) => writeln!(output, "{text}"),
            message => writeln!(output, "{message}"),
        });
        written = lines.and_then(|()| output.flush());
    };
    player.play();
    flush(&mut player);
    let hear = |json: &str| {
        match parse(json).unwrap_or_default() {
            Value::Array(batch) => {
                for message in &batch {
                    player.hear(message);
                }
            }
            message => player.hear(&message),
        }
        flush(&mut player);
    };
    agent::read_lines(input, hear, |_| Ok(()))?;
    player.finish();
    flush(&mut player);
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(!has_departed),
    }
}
