//! The agent's environment: the host's own, with only those of the agent's variables that the row carries.

use std::{collections::BTreeMap, sync::LazyLock};

use anyhow::{Result, bail};
use dexly_base::machine::Machine;
use regex::Regex;
use serde_json::Value;

use super::{
    places::UsersPlaces,
    row::{Row, matches_any},
};
use crate::workspace::RuleFiles;

/// They would load code into the agent.
const ALWAYS_REMOVED: [&str; 2] = ["NODE_OPTIONS", "NODE_COMPILE_CACHE"];
const ALWAYS_CARRIED: [&str; 4] = ["*_PROXY", "*_proxy", "NODE_EXTRA_CA_CERTS", "SSL_CERT_*"];

/// `machine` with the agent's variables. `private` are its settings, which may name further ones.
pub fn carried(machine: &Machine, row: &Row, users: &Value, private: &Value) -> Result<Machine> {
    let rules = &row.variables;
    let named = named_variables(private);
    let is_carried = |name: &str| {
        matches_any(&rules.carried, name) || matches_any(&ALWAYS_CARRIED, name) || named.iter().any(|own| own == name)
    };
    let mut own = machine.clone();
    own.variables.retain(|name, _| {
        let name = name.to_string_lossy();
        !ALWAYS_REMOVED.contains(&&*name) && (is_carried(&name) || !matches_any(&rules.removed, &name))
    });

    let places = UsersPlaces::find(machine, row);
    let mut sources = Vec::new();
    for file in &rules.files {
        sources.extend(RuleFiles::USERS.read(&places.path(file))?.map(|text| parse_env_file(&text)));
    }
    sources.push(in_settings(users, row));
    for (name, value) in sources.into_iter().flatten().filter(|(name, _)| is_carried(name)) {
        if rules.settings_win || own.variable(&name).is_none() {
            own.set_variable(&name, value);
        }
    }

    // Without it the agent would fall back to its maker's address.
    if let Some(name) = machine.shell_only.iter().find(|name| is_carried(name) && own.variable(name).is_none()) {
        let place = match rules.files.first() {
            Some(file) => places.path(file).display().to_string(),
            None => format!("`env` in {}", places.folder.join("settings.json").display()),
        };
        bail!(
            "only your shell has {name}, so a page could go to another provider than yours. Put it into {place}, or unset it and run `dexly install`"
        );
    }
    Ok(own)
}

fn in_settings(users: &Value, row: &Row) -> BTreeMap<String, String> {
    let block = row.variables.in_settings.as_deref().and_then(|pointer| users.pointer(pointer)?.as_object());
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    block.into_iter().flatten().map(|(name, value)| (name.clone(), as_text(value))).collect()
}

/// Those that settings refer to as `$NAME` or `${NAME}`, or as the `envKey` of a provider.
fn named_variables(settings: &Value) -> Vec<String> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:\$\{?|"envKey":")(\w+)"#).expect("a test uses it"));
    REFERENCE.captures_iter(&settings.to_string()).map(|found| found[1].to_owned()).collect()
}

/// As the `dotenv` package reads it: with `export`, quotes and comments, and with no expansion.
pub fn parse_env_file(text: &str) -> BTreeMap<String, String> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*";
        let value = r#"(?:"((?:\\"|[^"])*)"|'([^']*)'|`([^`]*)`|([^#\n]*))"#;
        Regex::new(&[name, value].concat()).expect("a test uses it")
    });
    let mut variables = BTreeMap::new();
    for line in LINE.captures_iter(&text.replace("\r\n", "\n")) {
        let in_double_quotes = line.get(2).map(|value| value.as_str().replace(r"\n", "\n"));
        let in_other_quotes = line.get(3).or(line.get(4)).map(|value| value.as_str().to_owned());
        let value = in_double_quotes.or(in_other_quotes).unwrap_or_else(|| line[5].trim().to_owned());
        variables.insert(line[1].to_owned(), value);
    }
    variables
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::row, *};
    use crate::workspace::fake::Scratch;

    fn variable(scratch: &Scratch, id: &str, settings: &Value, name: &str) -> Option<String> {
        let own = carried(&scratch.machine, row::by_id(id).unwrap(), settings, settings).unwrap();
        own.variable(name).map(|value| value.to_string_lossy().into_owned())
    }

    #[test]
    fn each_form_of_a_line_gives_the_same_value() {
        for text in [
            "GEMINI_API_KEY=k",
            "\u{feff}GEMINI_API_KEY=k\r\n",
            "# mine\n\nexport GEMINI_API_KEY = \"k\" # new\n",
            "GEMINI_API_KEY='k'",
            "OTHER=\nGEMINI_API_KEY=k # note",
            "GEMINI_API_KEY=old\nGEMINI_API_KEY: k",
        ] {
            let scratch = Scratch::new(&[("home/.gemini/.env", text)]);
            assert_eq!(variable(&scratch, "gemini", &json!({}), "GEMINI_API_KEY").as_deref(), Some("k"), "{text}");
        }
    }

    #[test]
    fn a_variable_that_the_row_does_not_carry_is_left_out() {
        let mut scratch = Scratch::new(&[("home/.env", "DATABASE_PASSWORD=x\nGEMINI_SANDBOX=docker")]);
        scratch.machine.set_variable("GEMINI_CLI_IDE_SERVER_STDIO_COMMAND", "x");
        scratch.machine.set_variable("NODE_OPTIONS", "--require x");
        for name in ["DATABASE_PASSWORD", "GEMINI_SANDBOX", "GEMINI_CLI_IDE_SERVER_STDIO_COMMAND", "NODE_OPTIONS"] {
            assert_eq!(variable(&scratch, "gemini", &json!({}), name), None, "{name}");
        }
    }

    #[test]
    fn a_variable_that_a_provider_names_is_carried() {
        let settings = json!({ "modelProviders": { "openai": [{ "envKey": "MINE" }] }, "env": { "MINE": "k" } });
        assert_eq!(variable(&Scratch::new(&[]), "qwen", &settings, "MINE").as_deref(), Some("k"));
    }

    #[test]
    fn settings_override_the_environment_only_for_claude() {
        let mut scratch = Scratch::new(&[]);
        scratch.machine.set_variable("ANTHROPIC_MODEL", "inherited");
        let settings = json!({ "env": { "ANTHROPIC_MODEL": "set" } });
        assert_eq!(variable(&scratch, "claude", &settings, "ANTHROPIC_MODEL").as_deref(), Some("set"));
        assert_eq!(variable(&scratch, "qwen", &settings, "ANTHROPIC_MODEL").as_deref(), Some("inherited"));
    }

    #[test]
    fn an_address_that_only_the_shell_has_is_refused_until_a_file_has_it() {
        let mut scratch = Scratch::new(&[]);
        scratch.machine.shell_only = vec!["OPENAI_BASE_URL".into()];
        let check = |id| carried(&scratch.machine, row::by_id(id).unwrap(), &json!({}), &json!({})).map(drop);
        assert!(check("qwen").unwrap_err().to_string().starts_with("only your shell has OPENAI_BASE_URL"));
        check("gemini").unwrap();
        scratch.write("home/.qwen/.env", "OPENAI_BASE_URL=http://127.0.0.1:1");
        check("qwen").unwrap();
    }
}
