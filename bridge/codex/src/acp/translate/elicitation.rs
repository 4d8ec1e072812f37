//! Forms and links as ACP elicitations.

use dexly_base::wire::rpc;
use dexly_schema::acp::{CreateElicitationRequest, RequestId};

use super::abilities::Abilities;
use crate::app_server::{Form, Shape};

/// `None` if the client cannot show it.
pub fn of_form(form: &Form, session_id: &str, abilities: Abilities) -> Option<CreateElicitationRequest> {
    let message = form.message.clone();
    let session_id = Some(session_id.to_owned().into());
    match &form.shape {
        Shape::Fields(schema) if abilities.shows_forms => Some(CreateElicitationRequest::Form {
            message,
            requested_schema: schema.clone(),
            session_id,
            request_id: None,
            tool_call_id: None,
            meta: None,
        }),
        Shape::Link { url, id } if abilities.opens_links => Some(CreateElicitationRequest::Url {
            message,
            url: url.clone(),
            elicitation_id: id.clone().into(),
            session_id,
            request_id: None,
            tool_call_id: None,
            meta: None,
        }),
        _ => None,
    }
}

/// `request` is the client's `authenticate`.
pub fn of_sign_in(request: &rpc::RequestId, login_id: &str, url: &str) -> CreateElicitationRequest {
    CreateElicitationRequest::Url {
        message: "Sign in to Codex with ChatGPT".to_owned(),
        url: url.to_owned(),
        elicitation_id: login_id.to_owned().into(),
        session_id: None,
        request_id: Some(request_id(request)),
        tool_call_id: None,
        meta: None,
    }
}

/// ACP's numeric ids are whole numbers. Any other becomes text.
pub fn request_id(id: &rpc::RequestId) -> RequestId {
    match id {
        rpc::RequestId::Text(text) => RequestId::Str(text.clone()),
        rpc::RequestId::Number(number) => match number.as_i64() {
            Some(whole) => RequestId::Number(whole),
            None => RequestId::Str(number.to_string()),
        },
    }
}
