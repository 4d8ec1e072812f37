//! The messages that a thread's file has, by the ids that they were sent with. This needs no running Codex.
//!
//! Codex writes a message to the file before it reports it, and before the model gets it.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_base::wire::fields;
use dexly_schema::extensions::Delivery;
use tokio::task;

pub async fn stored_messages(thread_file: PathBuf) -> Result<Vec<Delivery>> {
    let read = move || read(&thread_file).with_context(|| format!("cannot read {}", thread_file.display()));
    task::spawn_blocking(read).await?
}

fn read(thread_file: &Path) -> io::Result<Vec<Delivery>> {
    match File::open(thread_file) {
        Ok(file) => messages_in(BufReader::new(file)),
        // Codex makes it with the first message.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

fn messages_in(file: impl BufRead) -> io::Result<Vec<Delivery>> {
    let mut messages = Vec::new();
    let mut turn_id = None;
    for line in file.split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let ([Some(payload)], Ok(())) = fields::pick(&line, ["payload"]) else { continue };
        let ([turn, client_id, item], _) = fields::pick(payload.get(), ["turn_id", "client_id", "item"]);
        turn_id = fields::read(turn).or(turn_id);
        // Codex 0.147.0 has the id in the event itself, and 0.177.4 in its item.
        let in_item = || fields::pick(item?.get(), ["client_id"]).0[0];
        if let Some(message_id) = fields::read(client_id.or_else(in_item)) {
            messages.push(Delivery { message_id, delivered: true, turn_id: turn_id.clone() });
        }
    }
    Ok(messages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_versions_form_is_read_with_its_turn_and_a_cut_line_is_not() {
        let file = [
            r#"{"type":"event_msg","payload":{"type":"task_started","turn_id":"t1"}}"#,
            r#"{"type":"event_msg","payload":{"type":"user_message","client_id":"a","message":"\"client_id\":\"x\""}}"#,
            r#"{"type":"event_msg","payload":{"type":"user_message","client_id":null}}"#,
            r#"{"type":"event_msg","payload":{"turn_id":"t2","item":{"type":"UserMessage","client_id":"b"}}}"#,
            r#"{"type":"event_msg","payload":{"type":"user_message","client_id":"c","mess"#,
        ];
        let messages = messages_in(file.join("\n").as_bytes()).unwrap();
        let found: Vec<_> = messages.iter().map(|it| (it.message_id.as_str(), it.turn_id.as_deref())).collect();
        assert_eq!(found, [("a", Some("t1")), ("b", Some("t2"))]);
    }
}
