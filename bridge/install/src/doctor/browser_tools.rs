//! The way from `dexly browser` to a panel. The install works without it, so nothing here is a problem.

use dexly_base::machine::Machine;
use dexly_tools::browser::{Browsers, Standing, Unreachable};

use super::report::{Check, Subject};

const OPEN_THE_PANEL: &str = "To use `dexly browser`, open the Dexly panel and choose \"Share this tab\".";

pub fn check(machine: &Machine) -> Check {
    let subject = Subject::BrowserTools;
    let browsers = Browsers::new(&machine.layout, None, None);
    browsers.set_client_name("dexly doctor");
    match browsers.probe() {
        Ok(Some(Standing::Mine | Standing::Offer)) => subject.ok("A panel answers `dexly browser`, and shares a tab"),
        Ok(Some(Standing::Panel)) => subject.ok("A panel answers `dexly browser`, and shares no tab"),
        Ok(Some(Standing::None)) | Err(Unreachable::NoPanel) => {
            subject.note("A browser is running, and the Dexly panel is not open", OPEN_THE_PANEL)
        }
        Ok(None) => subject.note(
            "A browser listens for `dexly browser`, and does not answer",
            "Reload the Dexly panel's extension, or restart the browser.",
        ),
        Err(Unreachable::NoBrowser) => subject.note("No browser is running", OPEN_THE_PANEL),
        Err(Unreachable::Socket(error)) => subject.note(
            format!("A browser's socket cannot be reached: {error}"),
            "Run `dexly browser` as the browser's user, outside any sandbox.",
        ),
    }
}
