//! `agents.json`: the user's own ACP agents, each as Zed describes one. People edit it, so comments and layout are kept.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result, anyhow, ensure};
use dexly_base::{
    machine::{
        Machine, files,
        layout::{AGENTS_LOCK, Layout},
        places,
    },
    process::{Launch, random_token},
};
use jsonc_parser::{
    ParseOptions,
    common::Ranged,
    cst::{CstInputValue, CstObject, CstRootNode},
    errors::ParseError,
};
use regex::{Captures, Regex};
use serde::Deserialize;

use super::{finding::Finding, program::Program};

/// Stands for the file where a mistake in it belongs to no agent.
const FILE_ID: &str = "agents-file";
const ID_LIMIT: usize = 64;

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, expecting = "an object with a `command`")]
pub struct Command {
    /// A name on PATH, or a path that is absolute or starts with `~/`.
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Zed writes `"type": "custom"`.
    #[serde(default, rename = "type")]
    pub kind: Option<String>,
}

impl Command {
    /// The executable that it names, if there is one.
    pub fn program(&self, machine: &Machine) -> Option<PathBuf> {
        let named =
            self.command.strip_prefix("~/").map_or_else(|| PathBuf::from(&self.command), |path| machine.in_home(path));
        match named.components().count() {
            1 => places::commands(machine, self.command.trim_end_matches(".exe")).into_iter().next(),
            _ => Some(named).filter(|path| path.is_absolute() && files::is_executable(path)),
        }
    }

    pub(super) fn find(&self, machine: &Machine) -> Finding {
        match self.program(machine).map(|command| Program::behind(machine, &command)) {
            Some(Ok(program)) => Finding::Usable { program, version: None },
            Some(Err(error)) => Finding::Unusable { version: None, reason: error.to_string() },
            None => Finding::Missing {
                reason: format!(
                    "`{}` is neither on PATH nor the full path of a program. Install it and run `dexly install`, or correct {}.",
                    self.command,
                    machine.layout.added_agents().display()
                ),
            },
        }
    }

    pub(super) fn launch(&self, machine: &Machine, program: &Program) -> Launch {
        let mut launch = program.launch(machine).args(&self.args);
        // Without a password, any version of OpenCode serves its sessions to anyone on a local port.
        if self.args.iter().chain([&self.command]).any(|word| word.contains("opencode")) {
            launch = launch.env("OPENCODE_SERVER_PASSWORD", random_token());
        }
        self.env.iter().fold(launch, |launch, (name, value)| launch.env(name, value))
    }
}

/// Each entry, or its mistake with the file and line.
pub fn read(layout: &Layout) -> Vec<(String, Result<Command>)> {
    let path = layout.added_agents();
    match text(&path) {
        Ok(text) => entries(&path, &text).unwrap_or_else(|error| salvage(&path, &text, error)),
        Err(error) => vec![(FILE_ID.to_owned(), Err(error))],
    }
}

/// Adds or replaces an entry. True if it replaced one.
pub fn add(layout: &Layout, id: &str, Command { command, args, env, .. }: Command) -> Result<bool> {
    check_id(id)?;
    let mut fields = vec![
        ("command".to_owned(), CstInputValue::String(command)),
        ("args".to_owned(), CstInputValue::Array(args.into_iter().map(CstInputValue::String).collect())),
    ];
    let env: Vec<_> = env.into_iter().map(|(name, value)| (name, CstInputValue::String(value))).collect();
    fields.extend((!env.is_empty()).then(|| ("env".to_owned(), CstInputValue::Object(env))));
    edit(layout, |agents| {
        let earlier = agents.get(id);
        match &earlier {
            Some(entry) => entry.set_value(CstInputValue::Object(fields)),
            None => drop(agents.append(id, CstInputValue::Object(fields))),
        }
        Ok(earlier.is_some())
    })
}

pub fn remove(layout: &Layout, id: &str) -> Result<()> {
    edit(layout, |agents| {
        agents
            .get(id)
            .with_context(|| format!("you have added no agent `{id}`; `dexly agent list` shows them"))?
            .remove();
        Ok(())
    })
}

fn edit<T>(layout: &Layout, change: impl FnOnce(&CstObject) -> Result<T>) -> Result<T> {
    let (_lock, path) = (files::lock(layout, AGENTS_LOCK, &|_| {})?, layout.added_agents());
    let text = text(&path)?;
    entries(&path, &text)?;
    let root = CstRootNode::parse(&text, &ParseOptions::default()).map_err(|error| syntax_error(&path, &error))?;
    let outcome = change(&root.object_value_or_set())?;
    // It may be a link into the user's own settings.
    files::write(&files::real_path(&path), root.to_string().as_bytes())?;
    Ok(outcome)
}

fn text(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => {
            Ok(files::without_bom(&text.with_context(|| format!("cannot read {}; save it as UTF-8", path.display()))?)
                .to_owned())
        }
    }
}

fn entries(path: &Path, text: &str) -> Result<Vec<(String, Result<Command>)>> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &ParseOptions::default());
    let Some(root) = parsed.map_err(|error| syntax_error(path, &error))?.value else { return Ok(Vec::new()) };
    let agents = root
        .as_object()
        .with_context(|| format!("{} line 1: it must hold one object, of agents by id", path.display()))?;
    let entry = |entry: &jsonc_parser::ast::ObjectProp<'_>| {
        let (id, line) = (entry.name.as_str(), text[..entry.start()].matches('\n').count() + 1);
        let command = check_id(id).and_then(|()| {
            let is_first = agents
                .properties
                .iter()
                .find(|other| other.name.as_str() == id)
                .is_some_and(|first| first.start() == entry.start());
            ensure!(is_first, "`{id}` stands there twice");
            serde_json::from_value(entry.value.clone().into()).map_err(|error| anyhow!(without_values(&error)))
        });
        (id.to_owned(), command.with_context(|| format!("{} line {line}", path.display())))
    };
    Ok(agents.properties.iter().map(entry).collect())
}

/// Reads each entry of a file that is not JSON by itself. They are told apart by their indentation.
fn salvage(path: &Path, text: &str, error: anyhow::Error) -> Vec<(String, Result<Command>)> {
    let text = without_comments(text).replacen('{', " ", 1);
    let lines: Vec<_> = text.trim_end().strip_suffix('}').unwrap_or(&text).lines().collect();
    let indent = |line: &str| starting_id(line).map(|_| line.len() - line.trim_start().len());
    let first = lines.iter().find_map(|line| indent(line));
    let starts: Vec<_> = (0..lines.len()).filter(|number| first.is_some() && indent(lines[*number]) == first).collect();
    let mut found = Vec::new();
    for (start, end) in starts.iter().zip(starts.iter().skip(1).chain([&lines.len()])) {
        let alone = format!("{}{{{}\n}}", "\n".repeat(*start), lines[*start..*end].join("\n"));
        let id = starting_id(lines[*start]).unwrap_or(FILE_ID);
        found.extend(entries(path, &alone).unwrap_or_else(|error| vec![(id.to_owned(), Err(error))]));
    }
    if found.iter().all(|(_, command)| command.is_ok()) {
        found.push((FILE_ID.to_owned(), Err(error)));
    }
    found
}

/// The id of an entry that starts this line. Other strings may be secrets, and are never shown.
fn starting_id(line: &str) -> Option<&str> {
    let (id, rest) = line.trim_start().strip_prefix('"')?.split_once('"')?;
    rest.trim_start().starts_with([':', '{']).then_some(id)
}

/// With the same lines and indentation. The parser cannot do this, since it stops at the first mistake.
fn without_comments(text: &str) -> String {
    static STRING_OR_COMMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:\\.|[^"\\\n])*"?|//.*|(?s)/\*.*?(?:\*/|\z)"#).expect("it is tested"));
    let blank = |found: &Captures<'_>| match &found[0] {
        string if string.starts_with('"') => string.to_owned(),
        comment => comment.replace(|character| character != '\n', " "),
    };
    STRING_OR_COMMENT.replace_all(text, blank).into_owned()
}

fn check_id(id: &str) -> Result<()> {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" ._-".contains(&byte));
    ensure!(
        is_plain && (1..=ID_LIMIT).contains(&id.len()),
        "an id is up to {ID_LIMIT} letters, digits, spaces, `.`, `_` and `-`"
    );
    Ok(())
}

/// The parser's own message is not passed on, since it may quote a key.
fn syntax_error(path: &Path, error: &ParseError) -> anyhow::Error {
    anyhow!(
        "{} line {}: column {} is not valid JSON; correct it",
        path.display(),
        error.line_display(),
        error.column_display()
    )
}

/// Serde quotes a value of the wrong type, which may be a key.
fn without_values(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid type")) {
        Some((_, expected)) => format!("a value should be {expected}"),
        None => message,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use dexly_base::machine::os::Os;

    const SAVED: &str = "// mine\n{\n  \"first\": { \"type\": \"custom\", \"command\": \"a\" },\n\n  \"second\": {\n    \"command\": \"b\",\n    \"args\": [\"--acp\"], // why\n  },\n  \"third\": { \"command\": \"c\", \"env\": { \"K\": \"v\" } }\n}\n";

    fn layout(text: &str) -> (Layout, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::new(folder.path().into(), Os::CURRENT);
        fs::write(layout.added_agents(), text).unwrap();
        (layout, folder)
    }

    /// Each id with its command, or with what follows the file's name in its error.
    fn brief(layout: &Layout) -> Vec<String> {
        let problem = |error: anyhow::Error| format!("{error:#}").split("agents.json ").last().unwrap().to_owned();
        read(layout)
            .into_iter()
            .map(|(id, entry)| format!("{id} {}", entry.map_or_else(problem, |entry| entry.command)))
            .collect()
    }

    #[test]
    fn the_file_is_read_however_it_was_saved() {
        for text in [SAVED, &format!("\u{feff}{}", SAVED.replace('\n', "\r\n"))] {
            assert_eq!(brief(&layout(text).0), ["first a", "second b", "third c"]);
        }
        assert_eq!(brief(&layout("\n").0), [""; 0]);
    }

    #[test]
    fn a_mistake_names_its_line_and_breaks_no_other_agent() {
        for (right, wrong, expected) in [
            ("[\"--acp\"]", "\"SECRET\"", "second line 5: a value should be a sequence"),
            ("\"args\"", "\"arg\"", "second line 5: unknown field `arg`"),
            ("[\"--acp\"]", "[\"--acp]", "second line 7: "),
            ("\"command\": \"b\"", "\"command\" = SECRET", "second line 6: "),
            ("\"second\"", "\"first\"", "first line 5: `first` stands there twice"),
        ] {
            let found = brief(&layout(&SAVED.replace(right, wrong)).0);
            assert_eq!([&found[0], &found[2]], ["first a", "third c"], "{wrong}");
            assert!(found[1].starts_with(expected) && !found[1].contains("SECRET"), "{}", found[1]);
        }
    }

    #[test]
    fn a_mistake_revives_no_comment_and_shows_no_value() {
        let commented = "/*\n  \"old\": { \"command\": \"o\" },\n  \"older\": { \"command\": \"o\" },\n*/\n  \"third\"";
        let text = SAVED.replace("\"third\"", commented).replace("\"c\"", "= \"c\"").replace("\"a\"", "\"a//\"");
        let found = brief(&layout(&text).0);
        assert_eq!(found[..2], ["first a//", "second b"]);
        assert!(found.len() == 3 && found[2].starts_with("third line 13"), "{found:?}");

        let unclosed =
            "{ \"a\": { \"command\": \"a\", \"args\": [\n  \"SECRET\"\n  ] },\n  \"b\": { \"command\": \"b\" },";
        assert_eq!(brief(&layout(unclosed).0)[..2], ["a a", "b b"]);
    }

    #[test]
    fn an_edit_keeps_the_rest_and_never_overwrites_a_mistake() {
        let (good, _folder) = layout(SAVED);
        let command = Command { command: "C:\\d \"x\"".into(), ..Command::default() };
        assert!(!add(&good, "fourth", command.clone()).unwrap());
        remove(&good, "first").unwrap();
        assert_eq!(brief(&good), ["second b", "third c", "fourth C:\\d \"x\""]);
        assert!(text(&good.added_agents()).unwrap().contains("// why"));

        let (bad, _folder) = layout("{ \"a\": [ }");
        assert!(add(&bad, "b", command).is_err() && text(&bad.added_agents()).unwrap() == "{ \"a\": [ }");
    }
}
