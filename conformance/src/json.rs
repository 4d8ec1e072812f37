//! Reads one message, says what keeps it from being read, and quotes from it.

use dexly_base::wire::{MIB, output::LINE_LIMIT, payload, rpc};
use serde_json::Value;

/// The largest message that the host relays, and room for what surrounds it.
pub const ENTRY_LIMIT: usize = LINE_LIMIT + MIB;
/// serde_json's.
const DEPTH_LIMIT: usize = 127;
const QUOTE_LIMIT: usize = 200;

/// The error completes a sentence about the text.
pub fn parse(text: &str) -> Result<Value, String> {
    rpc::parse(text).map_err(|error| match error {
        _ if payload::depth(text) > DEPTH_LIMIT => format!("is too deep: the limit is {DEPTH_LIMIT} levels"),
        error => problem(&error),
    })
}

pub fn problem(error: &serde_json::Error) -> String {
    let cause = error.to_string();
    let cause = cause.split(" at line ").next().unwrap_or_default();
    if error.is_eof() {
        "is cut off".to_owned()
    } else {
        format!("is not JSON ({cause}, at column {})", error.column())
    }
}

/// The items of an array, and none of anything else.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// One text field of each item of an array.
pub fn texts(list: &Value, field: &str) -> Vec<String> {
    items(list).filter_map(|item| item[field].as_str().map(str::to_owned)).collect()
}

/// Text from a log or an agent, made short and unable to steer a terminal.
pub fn printable(text: &str) -> String {
    let mut characters = text.chars().map(|character| if character.is_control() { '\u{fffd}' } else { character });
    let start: String = characters.by_ref().take(QUOTE_LIMIT).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

/// JSON has one kind of number, and some writers give every one a point.
pub fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| {
        value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 1e15).map(|number| number as i64)
    })
}

/// Equal for equal ids.
pub fn id_key(id: &Value) -> String {
    integer(id).map_or_else(|| id.to_string(), |number| number.to_string())
}
