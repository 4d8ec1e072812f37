//! What the slash commands report, as Markdown.

use dexly_schema::{
    codex::{
        Account, McpAuthStatus, McpServerStatus, RateLimitSnapshot, RateLimitWindow, SkillMetadata, SkillsListEntry,
        ThreadGoal, ThreadGoalStatus, ThreadTokenUsage,
    },
    to_json,
};

use super::{listing, options::Choices};

pub struct Status<'a> {
    pub choices: &'a Choices,
    pub roots: &'a [String],
    pub account: Option<Account>,
    pub usage: Option<&'a ThreadTokenUsage>,
    pub limits: Option<RateLimitSnapshot>,
}

pub fn status(Status { choices, roots, account, usage, limits }: &Status<'_>) -> String {
    let effort = choices.effort.as_ref().map(|effort| format!(", {effort} effort")).unwrap_or_default();
    let account = match account {
        Some(Account::Chatgpt { email, plan_type }) => {
            let plan = to_json(plan_type).as_str().unwrap_or_default().to_owned();
            format!("ChatGPT {plan}, {}", email.as_deref().unwrap_or("no address"))
        }
        Some(Account::ApiKey) => "an API key".to_owned(),
        _ => "none of Codex's own".to_owned(),
    };
    let mut lines = vec![
        format!("Model: `{}`{effort}", choices.model),
        format!("Permissions: {}{}", choices.mode.name(), if choices.is_planning { ", planning" } else { "" }),
        format!("Working in: `{}`", roots.join("`, `")),
        format!("Account: {account}"),
    ];
    if let Some(ThreadTokenUsage { last, total, model_context_window }) = usage {
        let size = model_context_window.map(|size| format!(" of {size}")).unwrap_or_default();
        lines.push(format!("Tokens: {}{size} in the context, {} in all", last.total_tokens, total.total_tokens));
    }
    lines.extend(limits.iter().flat_map(|limits| limits.primary.iter().chain(&limits.secondary)).map(window));
    list(lines, "")
}

pub fn window(window: &RateLimitWindow) -> String {
    let length = match window.window_duration_mins {
        Some(minutes) if minutes % 1440 == 0 => format!("{}-day ", minutes / 1440),
        Some(minutes) if minutes % 60 == 0 => format!("{}-hour ", minutes / 60),
        Some(minutes) => format!("{minutes}-minute "),
        None => String::new(),
    };
    let reset = window.resets_at.and_then(listing::time).map(|time| format!("; it resets at {time}"));
    format!("{}% of the {length}rate limit is used{}", window.used_percent, reset.unwrap_or_default())
}

pub fn mcp_servers(servers: &[McpServerStatus]) -> String {
    let line = |McpServerStatus { name, tools, auth_status, .. }: &McpServerStatus| match auth_status {
        McpAuthStatus::NotLoggedIn => format!("`{name}`: not signed in. Run `codex mcp login {name}`"),
        _ if tools.is_empty() => format!("`{name}`: no tools; it is switched off, or did not start"),
        _ => format!("`{name}`: `{}`", tools.keys().cloned().collect::<Vec<_>>().join("`, `")),
    };
    list(servers.iter().map(line), "There are no MCP servers. Add one with `codex mcp add`.")
}

pub fn skills(entries: &[SkillsListEntry]) -> String {
    let skills = enabled_skills(entries).map(|skill| format!("`${}`: {}", skill.name, short_description(skill)));
    let errors = entries.iter().flat_map(|entry| &entry.errors);
    let errors = errors.map(|error| format!("`{}` cannot be used: {}", error.path, error.message));
    list(skills.chain(errors), "There are no skills.")
}

pub fn enabled_skills(entries: &[SkillsListEntry]) -> impl Iterator<Item = &SkillMetadata> {
    entries.iter().flat_map(|entry| &entry.skills).filter(|skill| skill.enabled)
}

/// One sentence, which fits a menu. The full description is written for the model.
pub fn short_description(skill: &SkillMetadata) -> &str {
    let of_interface = skill.interface.as_ref().and_then(|interface| interface.short_description.as_deref());
    let description = of_interface.or(skill.short_description.as_deref()).unwrap_or(&skill.description);
    description.split_inclusive(". ").next().unwrap_or_default().trim_end()
}

pub fn goal(goal: Option<&ThreadGoal>) -> String {
    let Some(ThreadGoal { status, objective, .. }) = goal else { return "There is no goal.".into() };
    let state = match status {
        ThreadGoalStatus::Active => return format!("Working on the goal: {objective}"),
        ThreadGoalStatus::Complete => return format!("The goal is reached: {objective}"),
        ThreadGoalStatus::Paused => "is paused",
        ThreadGoalStatus::UsageLimited | ThreadGoalStatus::BudgetLimited => "has met a limit",
        _ => "is blocked",
    };
    format!("The goal {state}, and /goal resume continues it: {objective}")
}

fn list(lines: impl IntoIterator<Item = String>, if_empty: &str) -> String {
    let text: String = lines.into_iter().map(|line| format!("- {}\n", line.replace('\n', " "))).collect();
    if text.is_empty() { if_empty.to_owned() } else { text }
}
