//! Works out who sent each message of a log that does not say.

use std::collections::HashMap;

use dexly_codegen::methods::Sender;

use super::{shapes::Entry, survey::Sides};
use crate::{
    json::id_key,
    schemas::{Distance, Method, Schemas},
};

/// Of requests that wait for their answers at once.
pub const OPEN_LIMIT: usize = 100_000;

/// Anything fits an unknown method, though less well than it fits its own.
const UNKNOWN_METHOD: Distance = Distance { wrong_fields: 0, unknown_fields: 1 };

pub struct Senders<'a> {
    schemas: &'a Schemas,
    sides: Sides,
    /// The open requests with each id, oldest first. Both sides count from zero.
    open: HashMap<String, Vec<Option<&'a Method>>>,
}

impl<'a> Senders<'a> {
    pub fn new(schemas: &'a Schemas, sides: Sides) -> Self {
        Self { schemas, sides, open: HashMap::new() }
    }

    pub fn label(&mut self, mut entry: Entry) -> Entry {
        entry.from = match (self.sides, entry.message.get("method")) {
            (Sides::Client, _) => Sender::Client,
            (Sides::Agent, _) => Sender::Agent,
            (Sides::Both, None) => return self.label_response(entry),
            (Sides::Both, Some(name)) => {
                let method = name.as_str().and_then(|name| self.schemas.method(name));
                if let Some(id) = entry.message.get("id") {
                    if self.open.len() > OPEN_LIMIT {
                        self.open.clear();
                    }
                    let same_id = self.open.entry(id_key(id)).or_default();
                    same_id.retain(|earlier| sender_of(*earlier) != sender_of(method));
                    same_id.push(method);
                }
                sender_of(method)
            }
        };
        entry
    }

    fn label_response(&mut self, entry: Entry) -> Entry {
        let id = id_key(&entry.message["id"]);
        let Some(mut asked) = self.open.remove(&id) else { return Entry { from: Sender::Agent, ..entry } };
        let mut chosen = asked.len() - 1;
        let mut is_guessed = asked.len() > 1;
        if let Some(result) = entry.message.get("result").filter(|_| is_guessed) {
            let distance = |method: &Option<&Method>| {
                method.map_or(UNKNOWN_METHOD, |method| self.schemas.examine_result(method, result).distance())
            };
            // Of equals the later, since a request that is made while another is served is answered first.
            let closest = asked.iter().map(distance).enumerate().rev().min_by_key(|(_, distance)| *distance);
            if let Some((index, distance)) = closest {
                chosen = index;
                is_guessed = distance.wrong_fields > 0;
            }
        }
        let from = opposite(sender_of(asked.remove(chosen)));
        if !asked.is_empty() {
            self.open.insert(id, asked);
        }
        Entry { from, is_guessed, ..entry }
    }
}

fn sender_of(method: Option<&Method>) -> Sender {
    method.map_or(Sender::Either, |method| method.sender)
}

pub fn opposite(sender: Sender) -> Sender {
    match sender {
        Sender::Client => Sender::Agent,
        Sender::Agent => Sender::Client,
        Sender::Either => Sender::Either,
    }
}
