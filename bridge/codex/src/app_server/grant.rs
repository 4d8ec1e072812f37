//! An open thread's access: what its config gives, what it has now, and changing that.

use anyhow::{Context, Result, ensure};
use dexly_schema::codex::{SandboxPolicy, ThreadSettingsUpdateParams};
use tokio::time;

use super::{
    access::{Access, is_within},
    config::Configured,
    control::{Activity, Control},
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
        if control.activity.borrow().was_too_wide {
            access.check(control.activity.borrow().reported.as_ref(), &self.roots)?;
        }
        control.activity.send_modify(|activity| activity.granted = None);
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
            let gains_limits = access.profile.is_some() && earlier.profile.is_none();
            if gains_limits || !is_within(&earlier.sandbox, &access.sandbox, &self.roots) {
                control.server.stop_background_work(&control.id).await?;
            } else if access.is_sandboxed()
                && (&access.approval, access.reviewer) != (&earlier.approval, earlier.reviewer)
            {
                // A running turn keeps the reviewer that it began with.
                control.server.stop_sub_agents(&control.id).await;
            }
            let profile = self.configured.profile.as_ref().filter(|_| needs_profile);
            let select = ThreadSettingsUpdateParams { permissions: profile.map(|profile| profile.id.clone()), ..blank };
            control.server.update_sub_agents(&control.id, &[select, settings.clone()]).await?;
        }
        control.activity.send_modify(|activity| activity.granted = Some((access.clone(), self.roots.clone())));
        (self.current, self.is_unused) = (access, false);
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

async fn switch_to_profile(control: &Control, id: &str) -> Result<SandboxPolicy> {
    let summary = |activity: &Activity| {
        let reported = activity.reported.as_ref()?;
        (reported.active_permission_profile.as_ref()?.id == id).then(|| reported.sandbox_policy.clone())
    };
    control.activity.send_modify(|activity| activity.reported = None);
    let blank = ThreadSettingsUpdateParams::new(control.id.clone());
    control.server.call(ThreadSettingsUpdateParams { permissions: Some(id.to_owned()), ..blank }).await?;
    let report = control.until(|activity| summary(activity).is_some());
    ensure!(time::timeout(control.server.limits.confirmation, report).await.is_ok(), "Codex did not confirm it");
    summary(&control.activity.borrow()).ok_or_else(|| control.server.exit_error())
}
