//! The host's tools as Codex's dynamic tools. In the `web-readonly` profile a thread has no others.

use std::sync::Arc;

use anyhow::Result;
use dexly_schema::{
    codex::{DynamicToolCallOutputContentItem, DynamicToolCallParams, DynamicToolCallResponse, DynamicToolSpec},
    tools::ToolDescription,
};
use dexly_tools::pipe::PipeClient;

use super::event::Withdrawal;

#[derive(Clone)]
pub struct HostTools(Arc<PipeClient>);

impl HostTools {
    /// Connects to the host that started this process.
    pub fn connect() -> Result<Self> {
        Ok(Self(Arc::new(PipeClient::from_environment()?)))
    }

    pub(super) fn specs(&self) -> Vec<DynamicToolSpec> {
        let spec = |tool: &ToolDescription| DynamicToolSpec::Function {
            name: tool.name.clone(),
            description: tool.description.clone(),
            input_schema: tool.input_schema.clone().into(),
        };
        self.0.tools.iter().map(spec).collect()
    }

    /// A call that Codex withdraws is cancelled in the host.
    pub(super) async fn call(&self, call: &DynamicToolCallParams, withdrawal: Withdrawal) -> DynamicToolCallResponse {
        let answer = self.0.call(&call.thread_id, &call.tool, call.arguments.clone(), withdrawal).await;
        let mut response = response(!answer.is_error, &answer.text);
        if let Some(image) = answer.image {
            let image_url = format!("data:{};base64,{}", image.mime_type, image.data);
            response.content_items.push(DynamicToolCallOutputContentItem::InputImage { image_url });
        }
        response
    }
}

pub fn response(success: bool, text: &str) -> DynamicToolCallResponse {
    let content_items = vec![DynamicToolCallOutputContentItem::InputText { text: text.to_owned() }];
    DynamicToolCallResponse { content_items, success }
}
