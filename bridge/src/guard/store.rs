//! What the guard remembers of a session between ports: a small file for each fact, named by the session's id.

use std::{fs, path::PathBuf};

use crate::{machine::files, wire::rpc::RpcError};

pub struct Store(pub PathBuf);

impl Store {
    pub fn write(&self, session: &str, text: &str) -> Result<(), RpcError> {
        let file = self.file(session).ok_or_else(|| RpcError::invalid_params("the session id is not a plain name"))?;
        files::write(&file, text.as_bytes()).map_err(|error| RpcError::internal(format!("{error:#}")))
    }

    pub fn read(&self, session: &str) -> Option<String> {
        fs::read_to_string(self.file(session)?).ok()
    }

    fn file(&self, session: &str) -> Option<PathBuf> {
        let is_plain = session.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        (is_plain && !session.is_empty()).then(|| self.0.join(session))
    }
}
