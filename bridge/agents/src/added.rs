//! `agents.json`: the user's own ACP agents, each as Zed describes one. People edit it, so comments and layout are kept.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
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
    ast::ObjectProp,
    common::Ranged,
    cst::{CstInputValue, CstObject, CstRootNode},
    errors::ParseError,
};
use serde::Deserialize;
use serde_json::Value;

use super::{finding::Finding, program::Program};

const ID_LIMIT: usize = 64;

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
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
        let path = match self.command.strip_prefix("~/") {
            Some(relative) => machine.in_home(relative),
            None => PathBuf::from(&self.command),
        };
        let is_bare_name = path.components().count() == 1;
        if is_bare_name {
            return places::commands(machine, self.command.trim_end_matches(".exe")).into_iter().next();
        }
        (path.is_absolute() && files::is_executable(&path)).then_some(path)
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
        for (name, value) in &self.env {
            launch = launch.env(name, value);
        }
        launch
    }

    fn into_json(self) -> CstInputValue {
        let args = self.args.into_iter().map(CstInputValue::String).collect();
        let mut fields = vec![
            ("command".to_owned(), CstInputValue::String(self.command)),
            ("args".to_owned(), CstInputValue::Array(args)),
        ];
        if !self.env.is_empty() {
            let env = self.env.into_iter().map(|(name, value)| (name, CstInputValue::String(value))).collect();
            fields.push(("env".to_owned(), CstInputValue::Object(env)));
        }
        CstInputValue::Object(fields)
    }
}

#[derive(Debug)]
pub struct Entry {
    pub id: String,
    /// What a message about the entry starts with.
    pub file_and_line: String,
    pub command: Result<Command>,
}

/// An absent file has no entries. One that is not a JSON object gives an error that names its line.
pub fn read(layout: &Layout) -> Result<Vec<Entry>> {
    let path = layout.added_agents();
    parse(&path, &read_text(&path)?)
}

/// Adds or replaces an entry. True if it replaced one.
pub fn add(layout: &Layout, id: &str, command: Command) -> Result<bool> {
    check_id(id)?;
    edit(layout, |agents| match agents.get(id) {
        Some(entry) => {
            entry.set_value(command.into_json());
            Ok(true)
        }
        None => {
            agents.append(id, command.into_json());
            Ok(false)
        }
    })
}

pub fn remove(layout: &Layout, id: &str) -> Result<()> {
    edit(layout, |agents| {
        let entry =
            agents.get(id).with_context(|| format!("you have added no agent `{id}`; `dexly agent list` shows them"))?;
        entry.remove();
        Ok(())
    })
}

fn edit<T>(layout: &Layout, change: impl FnOnce(&CstObject) -> Result<T>) -> Result<T> {
    let _lock = files::lock(layout, AGENTS_LOCK, &|_| {})?;
    let path = layout.added_agents();
    let text = read_text(&path)?;
    // A file that is not a JSON object is the user's to correct, and is never overwritten.
    parse(&path, &text)?;
    let root = CstRootNode::parse(&text, &ParseOptions::default()).map_err(|error| syntax_error(&path, &error))?;
    let outcome = change(&root.object_value_or_set())?;
    // It may be a link into the user's own settings.
    files::write(&files::real_path(&path), root.to_string().as_bytes())?;
    Ok(outcome)
}

fn read_text(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(files::without_bom(&text).to_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}; save it as UTF-8", path.display())),
    }
}

fn parse(path: &Path, text: &str) -> Result<Vec<Entry>> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &ParseOptions::default())
        .map_err(|error| syntax_error(path, &error))?;
    let Some(root) = parsed.value else { return Ok(Vec::new()) };
    let file_and_line = |offset: usize| format!("{} line {}", path.display(), text[..offset].matches('\n').count() + 1);
    let agents = root
        .as_object()
        .with_context(|| format!("{}: it must hold one object, of agents by id", file_and_line(root.start())))?;
    let mut entries = Vec::new();
    let mut earlier_ids = BTreeSet::new();
    for property in &agents.properties {
        let id = property.name.as_str();
        let command = parse_command(property, &earlier_ids);
        entries.push(Entry { id: id.to_owned(), file_and_line: file_and_line(property.start()), command });
        earlier_ids.insert(id);
    }
    Ok(entries)
}

fn parse_command(property: &ObjectProp<'_>, earlier_ids: &BTreeSet<&str>) -> Result<Command> {
    let id = property.name.as_str();
    check_id(id)?;
    ensure!(!earlier_ids.contains(id), "`{id}` stands there twice");
    let entry = Value::from(property.value.clone());
    // Serde's own message for a wrong type names no field, and quotes the value, which may be a key.
    Command::deserialize(&entry).map_err(|error| anyhow!(wrong_type(&entry).unwrap_or_else(|| error.to_string())))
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

/// Names the first value of an entry that has the wrong type.
fn wrong_type(entry: &Value) -> Option<String> {
    let Some(fields) = entry.as_object() else {
        return Some(r#"an agent must be an object, such as { "command": "qwen" }"#.to_owned());
    };
    fields.iter().find_map(|(name, value)| {
        let expected = match name.as_str() {
            "command" if !value.is_string() => "a string",
            "type" if !value.is_string() && !value.is_null() => "a string",
            "args" if Vec::<String>::deserialize(value).is_err() => r#"a list of strings, such as ["--acp"]"#,
            "env" if BTreeMap::<String, String>::deserialize(value).is_err() => {
                r#"an object of strings, such as { "NAME": "value" }"#
            }
            _ => return None,
        };
        Some(format!("`{name}` must be {expected}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use dexly_base::machine::os::Os;

    const SAVED: &str = r#"// mine
{
  "first": { "type": "custom", "command": "a" },

  "second": {
    "command": "b",
    "args": ["--acp"], // why
  },
  "third": { "command": "c", "env": { "K": "v" } }
}
"#;

    struct SavedFile {
        layout: Layout,
        _folder: tempfile::TempDir,
    }

    impl SavedFile {
        fn new(text: &str) -> Self {
            let folder = tempfile::tempdir().unwrap();
            let layout = Layout::new(folder.path().into(), Os::CURRENT);
            fs::write(layout.added_agents(), text).unwrap();
            Self { layout, _folder: folder }
        }

        /// Each id with its command or its error.
        fn entries(&self) -> Vec<String> {
            let show = |entry: Entry| match entry.command {
                Ok(command) => format!("{} {}", entry.id, command.command),
                Err(error) => format!("{} {}", entry.id, after_file_name(&error.context(entry.file_and_line))),
            };
            read(&self.layout).unwrap().into_iter().map(show).collect()
        }

        fn text(&self) -> String {
            fs::read_to_string(self.layout.added_agents()).unwrap()
        }
    }

    fn after_file_name(error: &anyhow::Error) -> String {
        format!("{error:#}").split_once("agents.json ").unwrap().1.to_owned()
    }

    fn command(program: &str) -> Command {
        Command { command: program.into(), ..Command::default() }
    }

    #[test]
    fn the_file_is_read_however_it_was_saved() {
        for text in [SAVED, &format!("\u{feff}{}", SAVED.replace('\n', "\r\n"))] {
            assert_eq!(SavedFile::new(text).entries(), ["first a", "second b", "third c"]);
        }
    }

    #[test]
    fn a_blank_file_has_no_entries() {
        assert!(SavedFile::new("\n").entries().is_empty());
    }

    #[test]
    fn a_wrong_entry_names_its_line_and_breaks_no_other_agent() {
        for (right, wrong, expected) in [
            ("[\"--acp\"]", "\"SECRET\"", "second line 5: `args` must be a list of strings"),
            ("[\"--acp\"]", "[[\"SECRET\"]]", "second line 5: `args` must be a list of strings"),
            ("\"b\"", "[\"SECRET\"]", "second line 5: `command` must be a string"),
            ("\"args\": [\"--acp\"]", "\"env\": \"K=SECRET\"", "second line 5: `env` must be an object of strings"),
            ("\"args\": [\"--acp\"]", "\"type\": [\"SECRET\"]", "second line 5: `type` must be a string"),
            ("\"command\": \"b\",", "", "second line 5: missing field `command`"),
            ("\"args\"", "\"arg\"", "second line 5: unknown field `arg`"),
            ("\"second\"", "\"first\"", "first line 5: `first` stands there twice"),
        ] {
            let entries = SavedFile::new(&SAVED.replace(right, wrong)).entries();
            assert_eq!(entries[0], "first a");
            assert!(entries[1].starts_with(expected), "{}", entries[1]);
            assert!(!entries[1].contains("SECRET"), "{}", entries[1]);
            assert_eq!(entries[2], "third c");
        }
    }

    #[test]
    fn an_entry_that_is_no_object_is_named_and_not_quoted() {
        let entries = SavedFile::new(r#"{ "a": "SECRET" }"#).entries();
        assert_eq!(entries, [r#"a line 1: an agent must be an object, such as { "command": "qwen" }"#]);
    }

    #[test]
    fn a_file_that_is_not_json_gives_one_error_with_its_line_and_no_value() {
        for (right, wrong, expected) in [
            ("[\"--acp\"]", "[\"SECRET\" }", "line 7: "),
            ("[\"--acp\"]", "[\"SECRET]", "line 7: "),
            ("\"command\": \"b\"", "\"command\" = SECRET", "line 6: "),
        ] {
            let file = SavedFile::new(&SAVED.replace(right, wrong));
            let error = after_file_name(&read(&file.layout).unwrap_err());
            assert!(error.starts_with(expected), "{wrong}: {error}");
            assert!(!error.contains("SECRET"), "{error}");
        }
    }

    #[test]
    fn a_file_that_holds_a_list_gives_an_error_with_its_line() {
        let error = read(&SavedFile::new("// mine\n[]\n").layout).unwrap_err();
        assert_eq!(after_file_name(&error), "line 2: it must hold one object, of agents by id");
    }

    #[test]
    fn an_edit_keeps_the_other_entries_and_the_comments() {
        let file = SavedFile::new(SAVED);
        let has_replaced = add(&file.layout, "fourth", command("C:\\d \"x\"")).unwrap();
        assert!(!has_replaced);
        remove(&file.layout, "first").unwrap();
        assert_eq!(file.entries(), ["second b", "third c", "fourth C:\\d \"x\""]);
        assert!(file.text().contains("// why"));
    }

    #[test]
    fn an_edit_never_overwrites_a_file_that_is_not_json() {
        let broken = "{ \"a\": [ }";
        let file = SavedFile::new(broken);
        assert!(add(&file.layout, "b", command("b")).is_err());
        assert_eq!(file.text(), broken);
    }
}
