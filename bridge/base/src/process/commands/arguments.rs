//! What a process is, going by its arguments.

use crate::process::{BROWSER_COMMAND, KEEPER_COMMAND};

const SANDBOXES: [&str; 3] = ["codex-linux-sandbox", "bwrap", "sandbox-exec"];
/// Not `cmd`, through which Windows also starts every MCP server and language server that npm has installed.
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ksh", "fish", "powershell", "pwsh"];
const SCRIPT_OPTIONS: [&str; 4] = ["-c", "-lc", "-ic", "-command"];
/// These leave their parent or its session, and serve another program.
const DETACHED_HELPERS: [&str; 2] = ["conhost", "chrome_crashpad_handler"];

/// Without its folder or `.exe`.
pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").or(name.strip_suffix(".EXE")).unwrap_or(name)
}

fn is_one_of(arguments: &[String], names: &[&str]) -> bool {
    arguments.first().is_some_and(|program| names.contains(&program_name(program)))
}

pub fn is_sandbox(arguments: &[String]) -> bool {
    is_one_of(arguments, &SANDBOXES)
}

/// The script of a shell that was given one as an argument.
pub fn shell_script(arguments: &[String]) -> Option<&str> {
    if !is_one_of(arguments, &SHELLS) {
        return None;
    }
    let is_script_option =
        |argument: &String| SCRIPT_OPTIONS.iter().any(|option| argument.eq_ignore_ascii_case(option));
    let after_option = &arguments[arguments.iter().position(is_script_option)? + 1..];
    after_option.iter().map(String::as_str).find(|argument| !argument.starts_with('-'))
}

/// It works for the agent, though it may have a process session of its own.
pub fn is_helper(arguments: &[String]) -> bool {
    let is_keeper = matches!(arguments, [program, command, _mark] if program == "dexly" && command == KEEPER_COMMAND);
    let is_browser_tools =
        matches!(arguments, [program, command] if program_name(program) == "dexly" && command == BROWSER_COMMAND);
    // A browser that an MCP server such as Playwright's drives.
    let is_driven_browser = arguments.iter().any(|argument| argument == "--remote-debugging-pipe");
    is_keeper
        || is_browser_tools
        || is_driven_browser
        || is_codex_server(arguments)
        || is_one_of(arguments, &DETACHED_HELPERS)
}

/// A user's wrapper for Codex may have any name, but we start it by its whole path.
fn is_codex_server(arguments: &[String]) -> bool {
    let Some(position) = arguments.iter().position(|argument| argument == "app-server") else { return false };
    let before = &arguments[..position];
    before.iter().any(|argument| program_name(argument).starts_with("codex"))
        || before.last().is_some_and(|program| program.starts_with('/'))
}

/// Windows keeps a process's arguments as one line, in which quotes group words and `\"` is a quote.
#[cfg(any(windows, test))]
pub fn split_windows_line(line: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut argument = String::new();
    let mut is_quoted = false;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' if characters.next_if_eq(&'"').is_some() => argument.push('"'),
            '"' => is_quoted = !is_quoted,
            ' ' | '\t' if !is_quoted => arguments.push(std::mem::take(&mut argument)),
            _ => argument.push(character),
        }
    }
    arguments.push(argument);
    arguments.retain(|argument| !argument.is_empty());
    arguments
}
