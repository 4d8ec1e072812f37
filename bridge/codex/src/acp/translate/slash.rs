//! Slash commands: their list, and what a prompt asks for.

use dexly_schema::{
    Meta,
    acp::{AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, SessionUpdate},
    codex::{ReviewTarget, SkillsListEntry, UserInput},
    extensions::SlashCommandFacts,
};

use super::{input, reports};
use crate::app_server::{Notice, UserMessage, Work};

struct Command {
    name: &'static str,
    description: &'static str,
    /// Says what its input is, if it takes any.
    hint: Option<&'static str>,
}

const COMMANDS: [Command; 9] = [
    Command {
        name: "review",
        description: "Review the uncommitted changes, or what you describe",
        hint: Some("what to review, optionally"),
    },
    Command { name: "review-branch", description: "Review the changes against a base branch", hint: Some("branch") },
    Command { name: "review-commit", description: "Review one commit", hint: Some("commit") },
    Command { name: "compact", description: "Summarise the conversation, to make room", hint: None },
    Command { name: "status", description: "Show the model, the mode, the account and the usage", hint: None },
    Command { name: "mcp", description: "List the MCP servers and their tools", hint: None },
    Command { name: "skills", description: "List the skills", hint: None },
    Command {
        name: "init",
        description: "Write an AGENTS.md for this project",
        hint: Some("what it should stress, optionally"),
    },
    Command {
        name: "goal",
        description: "Keep working until a goal is reached",
        hint: Some("the goal, or pause, resume or clear"),
    },
];

/// Those that have a form which starts no turn.
const RUN_DURING_TURN: [&str; 4] = ["goal", "mcp", "skills", "status"];
/// Whoever types one of these after `/goal` means to control the goal, and not to set one.
const GOAL_CONTROL_WORDS: [&str; 22] = [
    "abort", "cancel", "complete", "continue", "delete", "disable", "done", "edit", "end", "exit", "finish", "halt",
    "help", "none", "off", "on", "quit", "remove", "reset", "show", "start", "status",
];

const INIT: &str = "Write an AGENTS.md in the current folder, as a short guide for coding agents that work on this \
project. Look at the project first. Cover its layout, the commands that build, test and lint it, its conventions for \
code and commits, and anything that a newcomer would get wrong. State only what you have seen in the project. If an \
AGENTS.md exists, keep what it says and add only what is missing.";

pub enum Action {
    /// No command.
    Say(UserMessage),
    /// A command that needs a turn of its own.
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
    let mut commands = Vec::new();
    for command in COMMANDS {
        let mut available = available_command(command.name, command.description, command.hint);
        if RUN_DURING_TURN.contains(&command.name) {
            available.meta = SlashCommandFacts { runs_during_turn: Some(true) }.to_meta();
        }
        commands.push(available);
    }
    for skill in reports::enabled_skills(skills) {
        commands.push(available_command(&format!("${}", skill.name), reports::short_description(skill), Some("task")));
    }
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands))
}

fn available_command(name: &str, description: &str, hint: Option<&str>) -> AvailableCommand {
    AvailableCommand {
        input: hint.map(|hint| AvailableCommandInput::new(hint.to_owned())),
        ..AvailableCommand::new(description.to_owned(), name.to_owned())
    }
}

/// Anything else that starts with a slash, such as a path, is a prompt. An error is a sentence for the client.
pub fn read(mut message: UserMessage, left_out: &mut Vec<Notice>) -> Result<Action, String> {
    let Some((name, rest)) = message.input.first().and_then(command_in) else { return Ok(Action::Say(message)) };
    let review = |target| Action::Run(Work::Review(target));
    let action = match (name, rest.as_str()) {
        ("init", _) => {
            message.input[0] = input::text(format!("{INIT}\n{rest}").trim_end().to_owned());
            return Ok(Action::Run(Work::Prompt(message)));
        }
        ("review", "") => review(ReviewTarget::UncommittedChanges),
        ("review", _) => review(ReviewTarget::Custom { instructions: rest }),
        ("review-branch" | "review-commit", target) if target.is_empty() || target.contains(char::is_whitespace) => {
            return Err(format!("/{name} takes one {}.", name.trim_start_matches("review-")));
        }
        ("review-branch", _) => review(ReviewTarget::BaseBranch { branch: rest }),
        ("review-commit", _) => review(ReviewTarget::Commit { sha: rest, title: None }),
        ("goal", _) => goal_action(rest)?,
        ("compact", "") => Action::Run(Work::Compact),
        ("status", "") => Action::Report(Report::Status),
        ("mcp", "") => Action::Report(Report::McpServers),
        ("skills", "") => Action::Report(Report::Skills),
        _ => return Err(format!("/{name} takes nothing after it.")),
    };
    if message.input.len() > 1 {
        left_out.push(Notice::warning(format!("/{name} takes no attachment, so none was sent"), None));
    }
    Ok(action)
}

fn goal_action(text: String) -> Result<Action, String> {
    let word = text.trim_matches(|letter: char| letter.is_ascii_punctuation()).to_lowercase();
    Ok(match word.as_str() {
        "" => Action::Report(Report::Goal),
        "pause" | "stop" => Action::Report(Report::PauseGoal),
        "clear" => Action::Report(Report::ClearGoal),
        "resume" => Action::Run(Work::Goal(None)),
        word if GOAL_CONTROL_WORDS.contains(&word) => {
            return Err(format!(
                "\"{text}\" is no goal. Describe one, or use /goal pause, /goal resume or /goal clear."
            ));
        }
        _ => Action::Run(Work::Goal(Some(text))),
    })
}

/// The name of the command that the item starts with, and the text after it.
fn command_in(item: &UserInput) -> Option<(&'static str, String)> {
    let UserInput::Text { text, .. } = item else { return None };
    let line = text.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let command = COMMANDS.iter().find(|command| command.name == name)?;
    Some((command.name, rest.trim().to_owned()))
}
