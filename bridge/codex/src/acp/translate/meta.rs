//! Our key in ACP's `_meta`. docs/acp.md lists what stands under it.

use serde_json::{Map, Value};

pub const META_KEY: &str = "dexly";

pub fn meta(ours: Value) -> Option<Map<String, Value>> {
    Some(Map::from_iter([(META_KEY.to_owned(), ours)]))
}
