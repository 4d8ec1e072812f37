//! The messages that a thread's file has, by the ids that they were sent with. This needs no running Codex.
//!
//! Codex writes a message to the file before it reports it, and before the model gets it.

use anyhow::Result;
use dexly_base::wire::fields;
use dexly_schema::extensions::Delivery;

use super::thread_log::ThreadLog;

#[derive(Default)]
struct Messages {
    found: Vec<Delivery>,
    turn_id: Option<String>,
}

pub async fn stored_messages(log: &ThreadLog) -> Result<Vec<Delivery>> {
    Ok(log.fold(Messages::add).await?.found)
}

impl Messages {
    fn add(&mut self, line: &str) {
        let ([Some(payload)], Ok(())) = fields::pick(line, ["payload"]) else { return };
        let ([turn, client_id, item], _) = fields::pick(payload.get(), ["turn_id", "client_id", "item"]);
        self.turn_id = fields::read(turn).or(self.turn_id.take());
        // Codex 0.147.0 has the id in the event itself, and 0.177.4 in its item.
        let in_item = || fields::pick(item?.get(), ["client_id"]).0[0];
        if let Some(message_id) = fields::read(client_id.or_else(in_item)) {
            self.found.push(Delivery { message_id, delivered: true, turn_id: self.turn_id.clone() });
        }
    }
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
        let mut messages = Messages::default();
        for line in file {
            messages.add(line);
        }
        let found: Vec<_> = messages.found.iter().map(|it| (it.message_id.as_str(), it.turn_id.as_deref())).collect();
        assert_eq!(found, [("a", Some("t1")), ("b", Some("t2"))]);
    }
}
