//! Holds the access that Codex reports for a thread against the access that we gave it. Pure.

use anyhow::Result;
use dexly_schema::codex::{SandboxPolicy, ThreadSettings};

use super::access::Access;

#[derive(Default)]
pub struct AccessCheck {
    /// `None` before the first work, and while the access is being changed.
    granted: Option<Granted>,
    /// `None` also if it could not be read.
    last_report: Option<ThreadSettings>,
    /// The last report was wider than what had been granted.
    was_too_wide: bool,
}

struct Granted {
    access: Access,
    /// The folders that it is for.
    roots: Vec<String>,
}

impl AccessCheck {
    pub fn grant(&mut self, access: Access, roots: Vec<String>) {
        self.granted = Some(Granted { access, roots });
    }

    pub fn suspend(&mut self) {
        self.granted = None;
    }

    pub fn forget_report(&mut self) {
        self.last_report = None;
    }

    /// Fails if `reported` is wider than what was granted.
    pub fn note_report(&mut self, reported: Option<ThreadSettings>) -> Result<()> {
        let checked = match &self.granted {
            Some(granted) => granted.access.check(reported.as_ref(), &granted.roots),
            None => Ok(()),
        };
        self.last_report = reported;
        self.was_too_wide = checked.is_err();
        checked
    }

    /// Codex does not repeat a report. So after one that was too wide, only an `access` that covers it may be given.
    pub fn check_next(&self, access: &Access, roots: &[String]) -> Result<()> {
        if self.was_too_wide { access.check(self.last_report.as_ref(), roots) } else { Ok(()) }
    }

    /// Codex's summary of the permission profile `id`, if the last report was of that profile.
    pub fn sandbox_of_profile(&self, id: &str) -> Option<&SandboxPolicy> {
        let report = self.last_report.as_ref()?;
        let active = report.active_permission_profile.as_ref()?;
        (active.id == id).then_some(&report.sandbox_policy)
    }
}
