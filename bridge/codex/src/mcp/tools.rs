//! The tools' inputs and output.

use anyhow::{Context, Result, bail, ensure};
use dexly_base::wire::payload::{self, CODEX_DEPTH_LIMIT};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::app_server::Overrides;

pub const START: &str = "codex";
pub const REPLY: &str = "codex-reply";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Start {
    /// The task for Codex.
    pub prompt: String,
    /// A model in place of Codex's configured one.
    pub model: Option<String>,
    /// The folder to work in. A relative path starts at the server's working directory.
    pub cwd: Option<String>,
    /// What Codex's commands may change without approval.
    pub sandbox: Option<Sandbox>,
    /// When Codex asks before it acts.
    pub approval_policy: Option<ApprovalPolicy>,
    /// Settings in place of those in Codex's config.toml.
    pub config: Option<JsonObject>,
    /// Instructions in place of Codex's own.
    pub base_instructions: Option<String>,
    /// Instructions to add as a developer message.
    pub developer_instructions: Option<String>,
    /// The prompt that Codex uses to compact a long conversation.
    pub compact_prompt: Option<String>,
    /// How hard the model thinks, such as low, medium or high.
    pub reasoning_effort: Option<String>,
    /// Images for the prompt: paths of files, which start at `cwd`, or `data:` URLs.
    pub images: Option<Vec<String>>,
}

impl Start {
    pub fn overrides(&self) -> Result<Overrides> {
        let mut overrides = Overrides::default();
        for (key, value) in self.config.iter().flatten() {
            let depth = key.matches('.').count() + payload::depth(&value.to_string());
            ensure!(depth < CODEX_DEPTH_LIMIT, "`config` is nested too deeply for Codex.");
            overrides.set(key, value.clone());
        }
        if let Some(prompt) = &self.compact_prompt {
            overrides.set("compact_prompt", prompt.as_str().into());
        }
        if let Some(effort) = &self.reasoning_effort {
            overrides.set("model_reasoning_effort", effort.as_str().into());
        }
        Ok(overrides)
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sandbox {
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalPolicy {
    Untrusted,
    OnRequest,
    Never,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    /// The next message to Codex.
    pub prompt: String,
    /// The `threadId` of an earlier result.
    pub thread_id: Option<String>,
    /// Another name for `threadId`.
    pub conversation_id: Option<String>,
    /// Images for the prompt: paths of files, which start at the thread's folder, or `data:` URLs.
    pub images: Option<Vec<String>>,
    /// Refused by hand, since `codex mcp-server`'s schema allows them.
    #[serde(flatten)]
    #[schemars(skip)]
    pub others: JsonObject,
}

impl Reply {
    pub fn thread(&self) -> Result<String> {
        if let Some(name) = self.others.keys().next() {
            bail!("`codex-reply` takes no `{name}`: a thread keeps its settings. Start a new one with `codex`");
        }
        let id = self.thread_id.as_ref().or(self.conversation_id.as_ref());
        // Codex reads an id in either case, and a thread must have one name here.
        Ok(id.context("`threadId` is missing; take it from the result of `codex`")?.trim().to_lowercase())
    }
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub thread_id: String,
    pub content: String,
}

pub fn list() -> Vec<Tool> {
    let start = "Give a coding task to Codex, in a new thread. Returns its answer and the threadId.";
    let reply = "Continue a Codex thread, also one from before a restart.";
    let tools = [
        Tool::new(START, start, schema::<Start>()).with_title("Codex"),
        Tool::new(REPLY, reply, schema::<Reply>()).with_title("Codex Reply"),
    ];
    let hints = ToolAnnotations::new().read_only(false).destructive(true).idempotent(false).open_world(true);
    tools.map(|tool| tool.with_raw_output_schema(schema::<Output>().into()).with_annotations(hints.clone())).into()
}

pub fn read<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into()).context("The arguments do not fit the tool's input schema")
}

/// With no references and no nullable types, which some clients and model providers refuse.
fn schema<T: JsonSchema>() -> JsonObject {
    let mut settings = SchemaSettings::draft07();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>().ensure_object().clone();
    schema.remove("title");
    for property in schema["properties"].as_object_mut().into_iter().flat_map(|properties| properties.values_mut()) {
        if let Some(kinds) = property["type"].as_array() {
            property["type"] = kinds[0].clone();
        }
        if let Some(values) = property.get_mut("enum").and_then(|values| values.as_array_mut()) {
            values.retain(|value| !value.is_null());
        }
    }
    schema
}
