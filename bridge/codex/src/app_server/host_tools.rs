//! The host's read, glob and grep, as the only tools of a thread in the `web-readonly` profile.

use std::{
    env,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use dexly_base::process::lock;
use dexly_readonly::profile::{HOST_TOOLS, TOOLS_VARIABLE};
use dexly_schema::codex::{
    DynamicToolCallOutputContentItem, DynamicToolCallParams, DynamicToolCallResponse, DynamicToolSpec,
};
use dexly_tools::Asker;
use serde_json::{Map, Value, json};
use tokio::task;

#[derive(Clone)]
pub struct HostTools(Arc<Mutex<Asker>>);

impl HostTools {
    /// To the host that started us.
    pub fn connect() -> Result<Self> {
        let paths = env::var(TOOLS_VARIABLE).context("only the host starts this profile")?;
        Ok(Self(Arc::new(Asker::open(&serde_json::from_str(&paths)?)?.into())))
    }

    pub(super) fn specs(&self) -> Vec<DynamicToolSpec> {
        let tools: Map<String, Value> = serde_json::from_str(HOST_TOOLS).expect("it is our own file");
        let spec = |(name, tool): (String, Value)| {
            let first = tool["inputs"].as_object().and_then(|inputs| inputs.keys().next());
            DynamicToolSpec::Function {
                name,
                description: tool["description"].as_str().unwrap_or_default().to_owned(),
                input_schema: json!({ "type": "object", "properties": tool["inputs"], "required": [first] }),
                defer_loading: None,
            }
        };
        tools.into_iter().map(spec).collect()
    }

    pub(super) async fn call(&self, call: &DynamicToolCallParams) -> DynamicToolCallResponse {
        let question = json!({ "session": call.thread_id, "tool": call.tool, "input": call.arguments }).to_string();
        let asker = Arc::clone(&self.0);
        let answer = task::spawn_blocking(move || lock(&asker).ask(&question).ok()).await.ok().flatten();
        let answer: Value = answer.and_then(|answer| serde_json::from_str(&answer).ok()).unwrap_or_default();
        match answer["text"].as_str() {
            Some(text) => response(true, text),
            None => response(false, answer["error"].as_str().unwrap_or("the host has ended")),
        }
    }
}

pub fn response(success: bool, text: &str) -> DynamicToolCallResponse {
    let content_items = vec![DynamicToolCallOutputContentItem::InputText { text: text.to_owned() }];
    DynamicToolCallResponse { content_items, success }
}
