//! What the guard remembers of a session between ports: a small file for each fact, named by the session's id.

use std::{fs, path::PathBuf};

use dexly_base::{machine::files, wire::rpc::RpcError};

pub struct Store(pub PathBuf);

impl Store {
    pub fn write(&self, session: &str, text: &str) -> Result<(), RpcError> {
        files::write(&self.file(session)?, text.as_bytes()).map_err(|error| RpcError::internal(format!("{error:#}")))
    }

    pub fn read(&self, session: &str) -> Option<String> {
        fs::read_to_string(self.file(session).ok()?).ok()
    }

    pub fn remove(&self, session: &str) -> anyhow::Result<()> {
        files::remove(&self.file(session)?)
    }

    fn file(&self, session: &str) -> Result<PathBuf, RpcError> {
        check_name(session)?;
        Ok(self.0.join(session))
    }
}

/// Fails unless the id can name a file, and nothing else.
pub fn check_name(session: &str) -> Result<(), RpcError> {
    let is_plain = session.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_plain && !session.is_empty() {
        Ok(())
    } else {
        Err(RpcError::invalid_params("the session id is not a plain name"))
    }
}
