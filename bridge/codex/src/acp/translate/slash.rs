//! Slash commands: their list, and what a prompt asks for.

use dexly_schema::{
    acp::{AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, SessionUpdate},
    codex::{ReviewTarget, SkillsListEntry, UserInput},
};

use super::{input, reports};
use crate::app_server::{Notice, Work};

/// Name, description, and the hint for its input if it takes any.
const COMMANDS: [[&str; 3]; 9] = [
    ["review", "Review the uncommitted changes, or what you describe", "what to review, optionally"],
    ["review-branch", "Review the changes against a base branch", "branch"],
    ["review-commit", "Review one commit", "commit"],
    ["compact", "Summarise the conversation, to make room", ""],
    ["status", "Show the model, the mode, the account and the usage", ""],
    ["mcp", "List the MCP servers and their tools", ""],
    ["skills", "List the skills", ""],
    ["init", "Write an AGENTS.md for this project", "what it should stress, optionally"],
    ["goal", "Keep working until a goal is reached", "the goal, or pause, resume or clear"],
];

const INIT: &str = "Write an AGENTS.md in the current folder, as a short guide for coding agents that work on this \
project. Look at the project first. Cover its layout, the commands that build, test and lint it, its conventions for \
code and commits, and anything that a newcomer would get wrong. State only what you have seen in the project. If an \
AGENTS.md exists, keep what it says and add only what is missing.";

pub enum Action {
    Run(Work),
    Report(Report),
}

#[derive(Clone, Copy)]
pub enum Report {
    Status,
    McpServers,
    Skills,
    Goal,
    PauseGoal,
    ClearGoal,
}

/// Codex itself takes `$name` in a prompt for a skill.
pub fn available(skills: &[SkillsListEntry]) -> SessionUpdate {
    let command = |name: String, description: &str, hint: &str| AvailableCommand {
        input: (!hint.is_empty()).then(|| AvailableCommandInput::new(hint.to_owned())),
        ..AvailableCommand::new(description.to_owned(), name)
    };
    let own = COMMANDS.map(|[name, description, hint]| command(name.to_owned(), description, hint));
    let skills = reports::enabled(skills).map(|(name, description)| command(format!("${name}"), description, "task"));
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(own.into_iter().chain(skills).collect()))
}

/// Anything else that starts with a slash, such as a path, is a prompt. An error is a sentence for the client.
pub fn read(mut items: Vec<UserInput>, left_out: &mut Vec<Notice>) -> Result<Action, String> {
    let Some((name, rest)) = items.first().and_then(command_in) else { return Ok(Action::Run(Work::Prompt(items))) };
    let review = |target| Action::Run(Work::Review(target));
    let action = match (name, rest.as_str()) {
        ("init", _) => {
            items[0] = input::text(format!("{INIT}\n{rest}").trim_end().to_owned());
            return Ok(Action::Run(Work::Prompt(items)));
        }
        ("review", "") => review(ReviewTarget::UncommittedChanges),
        ("review", _) => review(ReviewTarget::Custom { instructions: rest }),
        ("review-branch" | "review-commit", target) if target.is_empty() || target.contains(char::is_whitespace) => {
            return Err(format!("/{name} takes one {}.", name.trim_start_matches("review-")));
        }
        ("review-branch", _) => review(ReviewTarget::BaseBranch { branch: rest }),
        ("review-commit", _) => review(ReviewTarget::Commit { sha: rest, title: None }),
        ("goal", "") => Action::Report(Report::Goal),
        ("goal", "pause") => Action::Report(Report::PauseGoal),
        ("goal", "clear") => Action::Report(Report::ClearGoal),
        ("goal", "resume") => Action::Run(Work::Goal(None)),
        ("goal", _) => Action::Run(Work::Goal(Some(rest))),
        ("compact", "") => Action::Run(Work::Compact),
        ("status", "") => Action::Report(Report::Status),
        ("mcp", "") => Action::Report(Report::McpServers),
        ("skills", "") => Action::Report(Report::Skills),
        _ => return Err(format!("/{name} takes nothing after it.")),
    };
    if items.len() > 1 {
        left_out.push(Notice::warning(format!("/{name} takes no attachment, so none was sent"), None));
    }
    Ok(action)
}

fn command_in(item: &UserInput) -> Option<(&'static str, String)> {
    let UserInput::Text { text, .. } = item else { return None };
    let line = text.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    COMMANDS.iter().find(|[known, ..]| *known == name).map(|[name, ..]| (*name, rest.trim().to_owned()))
}
