//! `replaced.json`: a second copy of the registrations that we took over, so that damage to one file loses none.

use anyhow::Result;
use dexly_base::machine::{files, layout::Layout};

use super::state::Registration;

pub fn write(layout: &Layout, registrations: &[Registration]) -> Result<()> {
    let replaced: Vec<_> = registrations.iter().filter(|registration| registration.replaced.is_some()).collect();
    files::write(&layout.replaced(), format!("{}\n", serde_json::to_string_pretty(&replaced)?).as_bytes())
}

/// Adds what `registrations` lack. False if the copy cannot be read.
pub fn recover(layout: &Layout, registrations: &mut Vec<Registration>) -> bool {
    let Ok(copies) = files::read_json::<Vec<Registration>>(&layout.replaced()) else { return false };
    for copy in copies {
        match registrations.iter_mut().find(|known| known.location == copy.location) {
            Some(known) if known.replaced.is_none() => known.replaced = copy.replaced,
            Some(_) => {}
            None => registrations.push(copy),
        }
    }
    true
}
