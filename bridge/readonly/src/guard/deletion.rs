//! `session/delete`, which works for every agent: the host erases what an agent cannot delete by itself.

use std::collections::BTreeMap;

use dexly_base::wire::rpc::{self, RequestId, RpcError};
use dexly_schema::{
    Params,
    acp::{CloseSessionRequest, DeleteSessionRequest, DeleteSessionResponse},
};
use serde_json::value::{RawValue, to_raw_value};

use super::{
    effect::Side,
    refusal::invalid,
    state::{Asked, Guard, PENDING_LIMIT},
    task::{Task, Work},
};
use crate::records;

impl Guard {
    pub(super) fn delete(&mut self, id: &RequestId, session: String) -> Result<(), RpcError> {
        records::check_name(&session).map_err(invalid)?;
        self.check_idle(&session)?;
        if self.deleting.len() >= PENDING_LIMIT {
            return Err(RpcError::internal(format!("{PENDING_LIMIT} sessions are being deleted; wait for some")));
        }
        let is_open = self.sessions.contains_key(&session);
        self.forget(&session);
        self.deleting.insert(session.clone(), id.clone());
        let asked = Asked::Release { session: session.clone() };
        if self.rules.can_delete {
            self.ask_agent(DeleteSessionRequest::METHOD, &DeleteSessionRequest::new(session.into()), asked);
        } else if is_open {
            self.ask_agent(CloseSessionRequest::METHOD, &CloseSessionRequest::new(session.into()), asked);
        } else {
            self.run(Task(Work::Erase { session }));
        }
        Ok(())
    }

    /// The agent has answered the request to delete or close the session. A failed close does not stop the erasure,
    /// since the session is idle.
    pub(super) fn released(&mut self, session: String, failure: Option<RpcError>) {
        match failure {
            Some(error) if self.rules.can_delete => self.answer_deletion(&session, Err(error)),
            _ => self.run(Task(Work::Erase { session })),
        }
    }

    pub(super) fn erased(&mut self, session: &str, erased: anyhow::Result<()>) {
        let explain = |error| RpcError::internal(format!("The session was not deleted: {error:#}. Try again."));
        self.answer_deletion(session, erased.map_err(explain));
    }

    fn answer_deletion(&mut self, session: &str, outcome: Result<(), RpcError>) {
        let Some(id) = self.deleting.remove(session) else { return };
        let answer = match outcome {
            Ok(()) => rpc::result(&id, &DeleteSessionResponse::default()),
            Err(error) => rpc::error(Some(&id), &error),
        };
        self.send(Side::Client, answer);
    }
}

/// The other fields are kept as they are.
pub fn with_empty_object_at(object: &str, path: &[&str]) -> serde_json::Result<Box<RawValue>> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str::<Option<_>>(object)?.unwrap_or_default();
    let Some((name, rest)) = path.split_first() else { return to_raw_value(&fields) };
    let inner = with_empty_object_at(fields.get(*name).map_or("null", |inner| inner.get()), rest)?;
    fields.insert((*name).to_owned(), &inner);
    to_raw_value(&fields)
}
