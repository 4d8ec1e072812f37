//! A question for the user as an MCP elicitation, and its way to whoever attends the call.

use rmcp::model::{ClientCapabilities, ElicitRequest, ElicitRequestParams};
use serde_json::json;
use tokio::sync::oneshot;

use crate::app_server::{Form, Reply, Shape, Withdrawal};

pub struct Question {
    pub request: ElicitRequest,
    pub reply: oneshot::Sender<Reply>,
    pub withdrawal: Withdrawal,
}

/// `None` if the client cannot show it.
pub fn request(form: &Form, client: &ClientCapabilities) -> Option<ElicitRequest> {
    let modes = client.elicitation.as_ref()?;
    let params = form.elicitation(modes.supports_form(), modes.supports_url())?;
    serde_json::from_value::<ElicitRequestParams>(params).ok().map(ElicitRequest::new)
}

/// An approval is a form with no fields.
pub fn approval(summary: &str) -> Form {
    let shape = Shape::Fields(json!({ "type": "object", "properties": {} }));
    Form { message: format!("Allow Codex to do this?\n{summary}"), shape, is_aside: false }
}
