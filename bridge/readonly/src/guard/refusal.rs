//! The errors with which the guard refuses a request.

use dexly_base::wire::rpc::RpcError;
use dexly_schema::extensions::ErrorReason;

use crate::profile::ModelNotChosen;

/// Of an unknown method's name, as it is quoted.
const NAME_LIMIT: usize = 100;

/// Says that it is the profile that refuses, and not the agent.
pub fn refusal(cause: RpcError) -> RpcError {
    let message = format!("Refused in Ask, the web-readonly profile: {}.", cause.message.trim_end_matches('.'));
    RpcError { message, ..cause }
}

pub fn invalid(cause: anyhow::Error) -> RpcError {
    let error = RpcError::invalid_params(format!("{cause:#}"));
    if cause.is::<ModelNotChosen>() { error.with_reason(ErrorReason::ModelNotChosen) } else { error }
}

pub fn internal(cause: anyhow::Error) -> RpcError {
    RpcError::internal(format!("{cause:#}"))
}

pub fn not_allowed(method: &str) -> RpcError {
    let name = &method[..method.floor_char_boundary(NAME_LIMIT)];
    RpcError::new(RpcError::METHOD_NOT_FOUND, format!("`{name}` is not allowed"))
}

pub fn not_open() -> RpcError {
    RpcError::invalid_params("the session is not open on this port; create, load or resume it first")
}
