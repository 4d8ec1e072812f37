//! A question for the user as an MCP elicitation, and its way to whoever attends the call.

use rmcp::model::{ClientCapabilities, ElicitRequest, ElicitRequestParams};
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
    let message = form.message.clone();
    let params = match &form.shape {
        Shape::Fields(schema) if modes.supports_form() => {
            let requested_schema = serde_json::from_value(schema.clone()).ok()?;
            ElicitRequestParams::FormElicitationParams { message, requested_schema, meta: None }
        }
        Shape::Link { url, id } if modes.supports_url() => ElicitRequestParams::UrlElicitationParams {
            message,
            url: url.clone(),
            elicitation_id: id.clone(),
            meta: None,
        },
        _ => return None,
    };
    Some(ElicitRequest::new(params))
}

/// An approval is a form with no fields.
pub fn approval(summary: &str) -> Form {
    Form::confirmation(format!("Allow Codex to do this?\n{summary}"))
}
