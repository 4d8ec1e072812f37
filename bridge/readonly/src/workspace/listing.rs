//! The files that a user may point the model to: those that its own `glob` would find.

use std::{ops::ControlFlow, path::Path};

use anyhow::Result;
use dexly_base::machine::Machine;

use super::{choice, read, view::View, walk};
use crate::agents;

/// Returns how many folders could not be searched. Each thread gets a copy of `visit`.
pub fn visit_readable_files(
    machine: &Machine,
    agent_id: &str,
    folder: &Path,
    must_stop: &(dyn Fn() -> bool + Sync),
    visit: impl FnMut(&Path) -> ControlFlow<()> + Clone + Send,
) -> Result<usize> {
    let workspace = choice::open(&folder.to_string_lossy(), &machine.user_home)?;
    let denials = agents::denials_of(machine, agent_id)?;
    let view = View::new(&workspace, machine, denials.as_deref())?;
    Ok(walk::visit_files(&view, view.locate(".")?, must_stop, visit).count)
}

/// `read` refuses a file with hard links. That takes a look at the file, so ask only for those that are shown.
pub fn has_one_name(file: &Path) -> bool {
    read::link_count(file).is_ok_and(|count| count <= 1)
}
