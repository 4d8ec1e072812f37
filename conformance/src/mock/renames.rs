//! What the live client calls the recording's sessions, terminals and folders.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

pub const SESSION_FIELDS: [&str; 2] = ["sessionId", "threadId"];

#[derive(Default)]
pub struct Renames {
    ids: HashMap<String, String>,
    folders: BTreeMap<String, String>,
}

impl Renames {
    /// From a message of the recorded client, and the live one that took its place.
    pub fn learn(&mut self, recorded: &Value, live: &Value) {
        let pair = |part: &str, field: &str| {
            Some((recorded[part][field].as_str()?.to_owned(), live[part][field].as_str()?.to_owned()))
        };
        self.ids.extend(SESSION_FIELDS.iter().filter_map(|field| pair("params", field)));
        self.ids.extend(pair("result", "terminalId"));
        let trimmed = |folder: String| folder.trim_end_matches(['/', '\\']).to_owned();
        let folders = pair("params", "cwd").map(|(recorded, live)| (trimmed(recorded), trimmed(live)));
        self.folders.extend(folders.filter(|(recorded, _)| !recorded.is_empty()));
    }

    pub fn applied(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.ids.get(text).cloned().unwrap_or_else(|| self.with_folders(text)).into(),
            Value::Array(items) => items.iter().map(|item| self.applied(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), self.applied(field))).collect(),
            other => other.clone(),
        }
    }

    /// A folder is replaced only as a whole path, and the longest first.
    fn with_folders(&self, text: &str) -> String {
        let in_a_name = |character: char| character.is_alphanumeric() || "-_".contains(character);
        let mut result = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let is_here =
                |recorded: &str| rest.strip_prefix(recorded).is_some_and(|after| !after.starts_with(in_a_name));
            let found = self.folders.iter().rev().find(|(recorded, _)| is_here(recorded));
            let (length, replacement) = match found.filter(|_| !result.ends_with(in_a_name)) {
                Some((recorded, live)) => (recorded.len(), live.as_str()),
                None => (next.len_utf8(), &rest[..next.len_utf8()]),
            };
            result.push_str(replacement);
            rest = &rest[length..];
        }
        result
    }
}
