//! Deletes a Web session of OpenCode, whose ACP server has no way to.

use std::time::Duration;

use anyhow::{Context, Result};
use dexly_agents::program::Program;
use dexly_base::{
    machine::{Machine, files},
    process::{self, Launch},
};

use super::confined::DATABASE;
use crate::{
    folder::WebFolder,
    kernel::{Rights, program},
    profile::SessionEraser,
};

const ERASE_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct DatabaseEraser {
    pub machine: Machine,
    pub program: Program,
    pub folder: WebFolder,
}

impl SessionEraser for DatabaseEraser {
    fn erase(&self, session: &str) -> Result<()> {
        let database = files::real_path(&self.folder.root.join(DATABASE));
        if !database.try_exists().context("cannot open OpenCode's database")? {
            return Ok(());
        }
        let script = self.folder.write("opencode/erase.mjs", include_str!("erase.mjs"))?;
        let launch = Launch { cwd: self.folder.empty(), ..self.program.launch(&self.machine) }
            .env("BUN_BE_BUN", "1")
            .args([script.as_os_str(), database.as_os_str(), session.as_ref()]);
        // The agent could write the database, so what opens it is confined too.
        let rights = Rights { write: vec![database.with_file_name("")], ..Rights::default() };
        let launch = program::confined(&self.machine, launch, &self.folder, rights)?;
        process::run(&launch, ERASE_LIMIT)?.success("Clearing OpenCode's database")?;
        Ok(())
    }
}
