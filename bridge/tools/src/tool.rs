//! A tool, and what its handler is told of a call.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use dexly_schema::tools::{DEFINITIONS, ToolDescription, ToolImage};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// It runs on a thread of its own. Its answer and its error both go to the model.
pub type Handler = Arc<dyn Fn(&Call) -> Result<Answer> + Send + Sync>;

#[derive(Clone)]
pub struct Tool {
    /// Its name, its description and the schema of its input.
    pub description: ToolDescription,
    pub is_read_only: bool,
    /// From a call's arrival to its answer, so a wait behind other calls counts.
    pub deadline: Duration,
    pub handler: Handler,
}

impl Tool {
    /// A tool that only reads, and answers with text. `definition` names its input in `schema/tools.schema.json`.
    pub fn from_schema(
        name: &str,
        definition: &str,
        deadline: Duration,
        handler: impl Fn(&Call) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        let definitions: Value = serde_json::from_str(DEFINITIONS).expect("the build wrote them");
        Self {
            description: describe(name, &definitions[definition]),
            is_read_only: true,
            deadline,
            handler: Arc::new(move |call| handler(call).map(Answer::from)),
        }
    }
}

/// The description of a tool's input is that of the tool.
pub(crate) fn describe(name: &str, input: &Value) -> ToolDescription {
    let mut input_schema: Map<String, Value> = input.as_object().cloned().expect("each tool has a definition");
    let description = input_schema.shift_remove("description").unwrap_or_default();
    let description = description.as_str().expect("each tool's definition has a description").to_owned();
    ToolDescription { name: name.to_owned(), description, input_schema }
}

/// What the model gets.
#[derive(Debug, PartialEq)]
pub struct Answer {
    pub text: String,
    pub image: Option<ToolImage>,
    pub is_error: bool,
}

impl Answer {
    pub fn error(cause: impl ToString) -> Self {
        Self { text: cause.to_string(), image: None, is_error: true }
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self { text, image: None, is_error: false }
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
