//! `host/find-files`. One listing of the folder serves the keystrokes that follow.

mod listing;
mod ranking;

use std::{
    path::PathBuf,
    sync::Mutex,
    time::{Duration, Instant},
};

use dexly_base::{machine::Machine, process::lock};
use dexly_readonly::workspace::has_one_name;
use dexly_schema::bridge::{ErrorCode, FindFilesOutcome, FindFilesParams};

use self::listing::Listing;
use super::failure::Failure;

const RESULT_LIMIT: usize = 50;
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

        let is_offered = |path: &&str| kept.readable_by.is_none() || has_one_name(&kept.folder.join(path));
        let matches = ranking::best_first(&kept.listing.files, &params.query).filter(is_offered);
        let paths = matches.take(RESULT_LIMIT).map(str::to_owned).collect();
        Ok(FindFilesOutcome { paths, is_partial: kept.listing.is_partial })
    }
}
