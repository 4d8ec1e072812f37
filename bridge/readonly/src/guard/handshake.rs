//! The result of `initialize`: what the host adds to it, and the check of the agent's own tools that it waits for.

use std::{borrow::Cow, collections::BTreeMap};

use dexly_base::wire::rpc::{self, RequestId, RpcError};
use serde::Deserialize;
use serde_json::{
    Map,
    value::{RawValue, to_raw_value},
};

use super::{
    deletion::with_empty_object_at,
    effect::Side,
    state::{Asked, Guard},
};

/// Of the tools that a refusal names.
const NAME_LIMIT: usize = 5;

#[derive(Deserialize)]
struct OwnTools {
    tools: Vec<OwnTool>,
    #[serde(default)]
    errors: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct OwnTool {
    name: String,
}

impl Guard {
    pub(super) fn initialized(&mut self, id: &RequestId, result: &str) -> Result<(), RpcError> {
        let result = self.amended(result).map_err(|_| RpcError::internal("the agent's capabilities cannot be read"))?;
        match self.rules.tool_query {
            Some(method) => {
                self.ask_agent(method, &Map::new(), Asked::OwnTools { id: id.clone(), result });
            }
            None => self.answer_client(id, Ok(result.into())),
        }
        Ok(())
    }

    /// Its other fields are kept as they are.
    fn amended(&self, result: &str) -> serde_json::Result<String> {
        let with =
            |result: &str, name| with_empty_object_at(result, &["agentCapabilities", "sessionCapabilities", name]);
        let mut result = with(result, "delete")?;
        if self.rules.is_listed_by_host {
            result = with(result.get(), "list")?;
        }
        if self.rules.refuses_sign_in {
            let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(result.get())?;
            fields.remove("authMethods");
            result = to_raw_value(&fields)?;
        }
        Ok(result.get().to_owned())
    }

    /// `result` is that of the client's `initialize`.
    pub(super) fn check_own_tools(&mut self, id: &RequestId, result: String, list: Result<Cow<'_, str>, RpcError>) {
        let list = list.ok().and_then(|list| rpc::parse::<OwnTools>(&list).ok()).filter(|list| list.errors.is_empty());
        let problem = match list {
            Some(OwnTools { tools, .. }) if tools.is_empty() => {
                self.has_no_own_tools = true;
                return self.answer_client(id, Ok(result.into()));
            }
            Some(OwnTools { tools, .. }) => {
                let names: Vec<_> = tools.iter().take(NAME_LIMIT).map(|tool| format!("`{}`", tool.name)).collect();
                format!("has tools that Ask does not know, and that may write: {}", names.join(", "))
            }
            None => "does not say which tools it has".to_owned(),
        };
        let cause = format!("this version of the agent {problem}. Run `dexly upgrade`, or use Code");
        self.refuse(Side::Client, id, RpcError::internal(cause));
    }

    pub(super) fn require_checked_tools(&self) -> Result<(), RpcError> {
        if self.rules.tool_query.is_some() && !self.has_no_own_tools {
            return Err(RpcError::invalid_params("the agent's tools have not passed their check; `initialize` first"));
        }
        Ok(())
    }
}
