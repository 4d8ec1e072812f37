//! Reads OpenCode's config files as OpenCode 1.18.18 does.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use jsonc_parser::ParseOptions;
use serde_json::{Map, Value};

use crate::setup::{files, machine::Machine};

pub const FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
pub const INLINE: &str = "OPENCODE_CONFIG_CONTENT";
const CARRIED: [&str; 3] = ["provider", "model", "small_model"];
/// The parser's defaults accept much that OpenCode refuses.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The user's choice of models, and nothing else of their config.
pub fn carried(machine: &Machine) -> Result<Map<String, Value>> {
    let folder = machine.folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let named = machine.path_variable("OPENCODE_CONFIG");
    if let Some(path) = named.as_ref().filter(|path| !path.exists()) {
        bail!("OPENCODE_CONFIG names {}, which does not exist", path.display());
    }
    // Beyond its own folder, OpenCode takes config from these, in this order.
    let later_folders = [machine.in_home(".opencode")].into_iter().chain(machine.path_variable("OPENCODE_CONFIG_DIR"));
    let later = later_folders.flat_map(|folder| FILES.map(|name| folder.join(name)));
    let own = ["config.json"].into_iter().chain(FILES).map(|name| folder.join(name));
    let mut merged = Map::new();
    for path in own.chain(named).chain(later) {
        merge(&mut merged, read(machine, &path)?);
    }
    if let Some(text) = machine.variable(INLINE) {
        merge(&mut merged, parse(machine, INLINE.as_ref(), &text.to_string_lossy())?);
    }
    merged.retain(|key, _| CARRIED.contains(&key.as_str()));
    Ok(merged)
}

/// An absent or empty file is an empty config.
pub fn read(machine: &Machine, path: &Path) -> Result<Map<String, Value>> {
    let text = match fs::read_to_string(path) {
        // A link to nothing is a config that has gone missing.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(Map::new()),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    parse(machine, path, &text)
}

fn parse(machine: &Machine, path: &Path, text: &str) -> Result<Map<String, Value>> {
    let at = |line: usize| format!("{} line {line}", path.display());
    let lines = files::without_bom(text).lines().enumerate();
    let lines: Result<Vec<_>> =
        lines.map(|(index, line)| substitute(machine, path, line).with_context(|| at(index + 1))).collect();
    // The parser's own message is not passed on, since it may quote a key.
    let config: Option<Value> = jsonc_parser::parse_to_serde_value(&lines?.join("\n"), &JSONC).map_err(|error| {
        anyhow!("{}, column {}, is not valid JSONC", at(error.line_display()), error.column_display())
    })?;
    match config {
        None => Ok(Map::new()),
        Some(Value::Object(config)) => Ok(config),
        Some(_) => bail!("{} does not start an object", at(1)),
    }
}

/// `{env:NAME}` is replaced as text, unescaped. Then `{file:PATH}` is, trimmed and escaped, except on comment lines.
fn substitute(machine: &Machine, config: &Path, line: &str) -> Result<String> {
    let line =
        replace(line, "{env:", |name| Ok(machine.variable(name).unwrap_or_default().to_string_lossy().into_owned()))?;
    if line.trim_start().starts_with("//") {
        return Ok(line);
    }
    replace(&line, "{file:", |name| {
        let path: PathBuf =
            name.strip_prefix("~/").map_or_else(|| config.with_file_name("").join(name), |name| machine.in_home(name));
        let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let quoted = Value::from(files::without_bom(&text).trim()).to_string();
        Ok(quoted[1..quoted.len() - 1].to_owned())
    })
}

fn replace(mut text: &str, opening: &str, value_of: impl Fn(&str) -> Result<String>) -> Result<String> {
    let mut replaced = String::new();
    while let Some((before, (name, after))) =
        text.split_once(opening).and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        replaced += before;
        replaced += &value_of(name)?;
        text = after;
    }
    Ok(replaced + text)
}

/// Objects merge deeply, and anything else is replaced.
fn merge(into: &mut Map<String, Value>, later: Map<String, Value>) {
    for (key, value) in later {
        match (into.get_mut(&key), value) {
            (Some(Value::Object(earlier)), Value::Object(value)) => merge(earlier, value),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}

/// JSON in which OpenCode substitutes nothing a second time. Outside a string a brace is never followed by a letter.
pub fn inline(config: &Value) -> String {
    config.to_string().replace("{env:", r"\u007benv:").replace("{file:", r"\u007bfile:")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::setup::os::Os;

    fn carry(files: &[(&str, &str)]) -> Result<Value, String> {
        let home = tempfile::tempdir().unwrap();
        files::write(&home.path().join("named.json"), b"").unwrap();
        for (name, text) in files {
            files::write(&home.path().join(name), text.as_bytes()).unwrap();
        }
        let (root, named) = (home.path().display().to_string(), home.path().join("named.json").display().to_string());
        let variables = [("XDG_CONFIG_HOME", &*root), ("OPENCODE_CONFIG", &named), ("N", "7"), ("QUOTE", "\"")];
        carried(&Machine::new(Os::CURRENT, home.path().into(), variables))
            .map(Value::from)
            .map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn files_merge_in_opencodes_order_and_only_models_are_carried() {
        let carried = carry(&[
            ("opencode/config.json", r#"{"model":"a","small_model":"a","provider":{"p":{"x":[1,2],"y":1}},"mcp":{}}"#),
            (
                "opencode/opencode.json",
                "\u{feff}// mine\r\n\r\n{\"model\":\"b\", /* why */ \"provider\":{\"p\":{\"x\":[3]}},}\r\n",
            ),
            ("opencode/opencode.jsonc", r#"{"model":"c","small_model":"c","permission":"allow"}"#),
            ("named.json", r#"{"model":"d","provider":{"q":{}},"plugin":["x"]}"#),
        ]);
        assert_eq!(
            carried.unwrap(),
            json!({"model": "d", "small_model": "c", "provider": {"p": {"x": [3], "y": 1}, "q": {}}})
        );
    }

    #[test]
    fn substitutions_are_made_once_and_relative_to_their_file() {
        let config = "// {file:absent}\n{\"provider\":{\"n\":{env:N},\"u\":\"{env:UNSET}\",\"k\":\"{file:./k}\",\"h\":\"{file:~/h}\"}}";
        let carried =
            carry(&[("opencode/opencode.json", config), ("opencode/k", " a\"{env:N}\r\n"), ("h", "home")]).unwrap();
        assert_eq!(carried, json!({"provider": {"n": 7, "u": "", "k": "a\"{env:N}", "h": "home"}}));
        assert!(!inline(&carried).contains("{env:"));
        assert_eq!(serde_json::from_str::<Value>(&inline(&carried)).unwrap(), carried);
    }

    #[test]
    fn an_unreadable_config_is_named_with_its_line() {
        for broken in [
            "{\n\"a\": 1 \"b\": 2}",
            "{\n'a': 1}",
            "{\nmodel: 1}",
            "{\n\"a\": \"{env:QUOTE}\"}",
            "{\n\"a\": \"{file:gone}\"}",
        ] {
            let error = carry(&[("opencode/opencode.jsonc", broken)]).unwrap_err();
            assert!(error.contains("opencode.jsonc line 2"), "{broken}: {error}");
        }
    }
}
