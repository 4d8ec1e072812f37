//! A tool, and what its handler is told of a call.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use dexly_schema::tools::{DEFINITIONS, ToolDescription};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// It runs on a thread of its own. Its text and its error both go to the model.
pub type Handler = Arc<dyn Fn(&Call) -> Result<String> + Send + Sync>;

#[derive(Clone)]
pub struct Tool {
    /// Its name, its description and the schema of its input.
    pub description: ToolDescription,
    /// From a call's arrival to its answer, so a wait behind other calls counts.
    pub deadline: Duration,
    pub handler: Handler,
}

impl Tool {
    /// `definition` names the tool's input in `schema/tools.schema.json`.
    pub fn from_schema(
        name: &str,
        definition: &str,
        deadline: Duration,
        handler: impl Fn(&Call) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        let definitions: Value = serde_json::from_str(DEFINITIONS).expect("the build wrote them");
        let mut input_schema: Map<String, Value> =
            definitions[definition].as_object().cloned().expect("tools.schema.json has each tool's definition");
        let description = input_schema.shift_remove("description").unwrap_or_default();
        let description = description.as_str().expect("each tool's definition has a description").to_owned();
        Self {
            description: ToolDescription { name: name.to_owned(), description, input_schema },
            deadline,
            handler: Arc::new(handler),
        }
    }
}

pub struct Call {
    pub session: String,
    pub input: Value,
    pub deadline: Instant,
    pub(crate) has_ended: Arc<AtomicBool>,
}

impl Call {
    /// True once the call is cancelled or past its deadline. The handler should return, since nobody takes its result.
    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Relaxed)
    }
}

pub fn parse_input<T: DeserializeOwned>(input: &Value) -> Result<T> {
    T::deserialize(input).context("the input does not fit the tool")
}
