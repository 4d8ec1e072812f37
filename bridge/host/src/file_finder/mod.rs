//! `host/find-files`. One listing of the folder serves the keystrokes that follow.

mod listing;
mod ranking;

use std::{
    path::PathBuf,
    sync::Mutex,
    time::{Duration, Instant},
};

use dexly_base::{machine::Machine, process::lock};
use dexly_readonly::workspace::has_readable_content;
use dexly_schema::bridge::{ErrorCode, FindFilesOutcome, FindFilesParams};

use self::listing::Listing;
use super::failure::Failure;

const RESULT_LIMIT: usize = 50;
/// Matches whose content is looked at, for one request.
const CHECK_LIMIT: usize = 1000;
/// After this the folder is listed again.
const AGE_LIMIT: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct FileFinder {
    last: Mutex<Option<KeptListing>>,
}

struct KeptListing {
    folder: PathBuf,
    readable_by: Option<String>,
    made_at: Instant,
    listing: Listing,
}

impl FileFinder {
    pub fn find(&self, machine: &Machine, params: &FindFilesParams) -> Result<FindFilesOutcome, Failure> {
        let refused = |error| Failure::new(ErrorCode::InvalidRequest, error);
        let folder = machine.typed_folder(&params.folder).map_err(refused)?;
        let readable_by = params.readable_by.as_ref().map(|agent| agent.to_string());

        let mut last = lock(&self.last);
        let is_usable = |kept: &KeptListing| {
            kept.folder == folder && kept.readable_by == readable_by && kept.made_at.elapsed() < AGE_LIMIT
        };
        let kept = match last.take().filter(is_usable) {
            Some(kept) => kept,
            None => {
                let listing = match &readable_by {
                    Some(agent) => Listing::readable(machine, agent, &folder).map_err(refused)?,
                    None => Listing::not_ignored(&folder),
                };
                KeptListing { folder, readable_by, made_at: Instant::now(), listing }
            }
        };
        let kept = last.insert(kept);

        let mut outcome = FindFilesOutcome { paths: Vec::new(), is_partial: kept.listing.is_partial };
        for (checked, path) in ranking::best_first(&kept.listing.files, &params.query).enumerate() {
            if outcome.paths.len() == RESULT_LIMIT {
                break;
            }
            if checked == CHECK_LIMIT {
                outcome.is_partial = true;
                break;
            }
            if kept.readable_by.is_none() || has_readable_content(&kept.folder.join(path)) {
                outcome.paths.push(path.to_owned());
            }
        }
        Ok(outcome)
    }
}
