//! The slash commands that start no turn, and the list of all of them.

use std::sync::Arc;

use anyhow::Result;
use dexly_base::process::lock;
use dexly_schema::codex::{
    GetAccountParams, GetAccountRateLimitsResponse, ListMcpServerStatusParams, McpServerStatusDetail, SkillsListEntry,
    SkillsListParams, ThreadGoalClearParams, ThreadGoalGetParams,
};
use dexly_schema::extensions::StopCause;
use serde_json::Value;

use super::{
    session::Session,
    translate::{
        reports,
        slash::{self, Report},
    },
};
use crate::app_server::Control;

/// Pages of MCP servers that are read.
const SERVER_PAGE_LIMIT: usize = 20;

/// Tells the client of a session that it has just opened, and keeps its list of commands current.
pub async fn announce(session: Arc<Session>) {
    let is_first = session.watcher.announce(&session.id).await;
    loop {
        let skills = skills(&session.control(), &session).await.unwrap_or_default();
        session.watcher.send(None, [slash::available(&skills)]).await;
        // The task of the session's first announcement follows the skills already.
        if !is_first || !session.watcher.next_change_of_skills().await {
            return;
        }
    }
}

/// Runs a command that starts no turn, and returns its report as Markdown.
pub async fn report(report: Report, session: &Session, control: &Control) -> Result<String> {
    let server = &control.server;
    let thread_id = control.id.clone();
    Ok(match report {
        Report::Status => {
            // Neither can be had with every provider, or with no network.
            let (account, limits) = tokio::join!(
                server.call(GetAccountParams { refresh_token: Some(false) }),
                server.call_as::<GetAccountRateLimitsResponse>("account/rateLimits/read", Value::Null),
            );
            let choices = lock(&session.choices);
            let updates = lock(&session.watcher.updates);
            reports::status(&reports::Status {
                choices: &choices,
                roots: &session.setup.roots,
                account: account.ok().and_then(|answer| answer.account),
                usage: updates.usage.as_ref(),
                limits: limits.ok().map(|answer| answer.rate_limits).or(updates.limits.clone()),
            })
        }
        Report::McpServers => {
            let detail = Some(McpServerStatusDetail::ToolsAndAuthOnly);
            let mut params = ListMcpServerStatusParams { detail, thread_id: Some(thread_id), cursor: None };
            let mut servers = Vec::new();
            for _ in 0..SERVER_PAGE_LIMIT {
                let page = server.call(params.clone()).await?;
                servers.extend(page.data);
                params.cursor = page.next_cursor;
                if params.cursor.is_none() {
                    break;
                }
            }
            reports::mcp_servers(&servers)
        }
        Report::Skills => reports::skills(&skills(control, session).await?),
        Report::Goal | Report::PauseGoal => {
            if let Report::PauseGoal = report {
                stop_goal(session, control).await;
            }
            reports::goal(server.call(ThreadGoalGetParams { thread_id }).await?.goal.as_ref())
        }
        Report::ClearGoal => {
            stop_goal(session, control).await;
            server.call(ThreadGoalClearParams { thread_id }).await?;
            reports::goal(None)
        }
    })
}

/// Pauses the goal. Its running turn stops too, since one turn may go on for hours.
async fn stop_goal(session: &Session, control: &Control) {
    if control.has_active_goal() {
        lock(&session.watcher.updates).expects_goal_pause = true;
        control.stop(StopCause::Cancelled).await;
    }
}

async fn skills(control: &Control, session: &Session) -> Result<Vec<SkillsListEntry>> {
    let cwds = vec![session.setup.roots[0].clone()];
    Ok(control.server.call(SkillsListParams { cwds }).await?.data)
}
