//! An open thread's access: what its config gives, what it has now, and changing that.

use anyhow::{Context, Result, ensure};
use dexly_schema::{
    codex::{SandboxPolicy, ThreadSettingsUpdateParams},
    extensions::StopCause,
};
use tokio::time;

use super::{
    access::{Access, is_within},
    activity::Activity,
    config::Configured,
    control::Control,
    items::Scope,
};

pub struct Grant {
    /// The thread's folder, then any others that it works in.
    pub roots: Vec<String>,
    pub configured: Configured,
    pub current: Access,
    /// No turn has run yet, so nothing is left that could keep an earlier access.
    pub(super) is_unused: bool,
}

impl Grant {
    /// Readies the thread for `access`. Returns the settings that its next work must carry.
    pub(super) async fn change(&mut self, control: &Control, access: Access) -> Result<ThreadSettingsUpdateParams> {
        control.activity().access().check_next(&access, &self.roots)?;
        control.change(Activity::access_changing);
        let earlier = self.current.clone();
        // A sandbox setting keeps the denied paths that the thread has, and full access has dropped them.
        let needs_profile = access.profile.is_some() || (access.is_sandboxed() && !earlier.is_sandboxed());
        if needs_profile {
            self.select_profile(control).await?;
        }
        let blank = ThreadSettingsUpdateParams::new(control.id.clone());
        // In full, because Codex carries a turn's settings into the next.
        let settings = ThreadSettingsUpdateParams {
            sandbox_policy: access.profile.is_none().then(|| access.sandbox.clone()),
            approval_policy: Some(access.approval.clone()),
            approvals_reviewer: Some(access.reviewer),
            ..blank.clone()
        };
        if !self.is_unused && access != earlier {
            stop_wider_background_work(control, &earlier, &access, &self.roots).await?;
            let profile = self.configured.profile.as_ref().filter(|_| needs_profile);
            let select_profile =
                ThreadSettingsUpdateParams { permissions: profile.map(|profile| profile.id.clone()), ..blank };
            control.server.update_sub_agents(&control.id, &[select_profile, settings.clone()]).await?;
        }
        control.change(|activity| activity.access_granted(access.clone(), self.roots.clone()));
        self.current = access;
        self.is_unused = false;
        Ok(settings)
    }

    /// Puts the thread under the config's permission profile, if there is one, and notes Codex's summary of it.
    pub(super) async fn select_profile(&mut self, control: &Control) -> Result<()> {
        let Some(profile) = &mut self.configured.profile else { return Ok(()) };
        if self.current.profile.as_ref() != Some(&profile.id) {
            let selected = switch_to_profile(control, &profile.id).await;
            self.current.sandbox =
                selected.with_context(|| format!("Codex's permission profile `{}` cannot be applied", profile.id))?;
            self.current.profile = Some(profile.id.clone());
        }
        profile.sandbox = self.current.sandbox.clone();
        Ok(())
    }
}

/// Ends what has been started with the `earlier` access, and would keep more than `next` gives.
async fn stop_wider_background_work(
    control: &Control,
    earlier: &Access,
    next: &Access,
    roots: &[String],
) -> Result<()> {
    let gains_profile = next.profile.is_some() && earlier.profile.is_none();
    if gains_profile || !is_within(&earlier.sandbox, &next.sandbox, roots) {
        control.expect_stop(StopCause::AccessNarrowed);
        control.server.stop_background_work(&control.id).await?;
        control.end_items(Scope::All).await;
        return Ok(());
    }
    // A running turn keeps the reviewer that it began with.
    let changes_approvals = next.approval != earlier.approval || next.reviewer != earlier.reviewer;
    if next.is_sandboxed() && changes_approvals {
        control.expect_stop(StopCause::AccessNarrowed);
        control.server.stop_sub_agents(&control.id).await;
    }
    Ok(())
}

/// Returns Codex's summary of the profile.
async fn switch_to_profile(control: &Control, id: &str) -> Result<SandboxPolicy> {
    control.change(Activity::forget_access_report);
    let blank = ThreadSettingsUpdateParams::new(control.id.clone());
    control.server.call(ThreadSettingsUpdateParams { permissions: Some(id.to_owned()), ..blank }).await?;

    let report = control.until(|activity| activity.access().sandbox_of_profile(id).is_some());
    ensure!(time::timeout(control.server.limits.confirmation, report).await.is_ok(), "Codex did not confirm it");
    let sandbox = control.activity().access().sandbox_of_profile(id).cloned();
    sandbox.ok_or_else(|| control.server.exit_error())
}
