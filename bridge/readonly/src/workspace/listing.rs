//! The files that a user may point the model to: those that its own `glob` would find.

use std::{
    fs::File,
    io::{self, Read},
    ops::ControlFlow,
    path::Path,
};

use anyhow::Result;
use dexly_base::machine::Machine;

use super::{choice, read, view::View, walk};
use crate::agents;

/// So many bytes tell a picture or an archive, which then need not be loaded.
const START_LIMIT: u64 = 1024;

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

/// Whether `read` would give a file that has been visited. This loads it, so ask only for those that are shown.
pub fn has_readable_content(file: &Path) -> bool {
    // Opening a FIFO would wait for a writer.
    let starts_as_text = file.is_file() && start_of(file).is_ok_and(|start| read::is_text(&start));
    starts_as_text && read::checked_content(file, "the file").is_ok_and(|content| read::is_text(&content))
}

fn start_of(file: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(file)?.take(START_LIMIT).read_to_end(&mut start)?;
    Ok(start)
}
