//! Whether the user has set the harness up for a gateway or another provider, whose key has another name or is not needed.

use std::{fs, path::Path};

use dexly_base::machine::{Machine, files};
use serde_json::Value;

const ADDRESS_VARIABLE: &str = "DEEPSEEK_BASE_URL";
/// In the harness's home.
const SETTINGS_FILES: [&str; 3] = ["settings.yaml", "cordis.patch.yml", "profiles/acp/cordis.patch.yml"];
/// Each is a key in the settings, or part of a row's id or package in a patch.
const PROVIDER_SETTINGS: [&str; 4] = ["llm-pi-ai", "llm-deepseek", "agent-default-model", "apiKeyEnv"];

pub fn is_customised(machine: &Machine, home: &Path) -> bool {
    if machine.variable(ADDRESS_VARIABLE).is_some() {
        return true;
    }
    let mut texts = SETTINGS_FILES.iter().filter_map(|file| fs::read_to_string(home.join(file)).ok());
    texts.any(|yaml| may_set_a_provider(&yaml))
}

/// A file that cannot be parsed may set one, so its user is not told that a key is missing.
fn may_set_a_provider(yaml: &str) -> bool {
    match serde_saphyr::from_str::<Option<Value>>(files::without_bom(yaml)) {
        Ok(Some(settings)) => names_a_provider_setting(&settings),
        Ok(None) => false,
        Err(_) => true,
    }
}

fn names_a_provider_setting(value: &Value) -> bool {
    let is_setting = |text: &str| PROVIDER_SETTINGS.iter().any(|setting| text.contains(setting));
    match value {
        Value::String(text) => is_setting(text),
        Value::Array(items) => items.iter().any(names_a_provider_setting),
        Value::Object(fields) => fields.iter().any(|(key, value)| is_setting(key) || names_a_provider_setting(value)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_is_found_in_the_settings_and_in_a_patch() {
        for yaml in [
            "llm-pi-ai:\n  providers: {}\n",
            "\u{feff}# mine\r\nmodels:\r\n  corp: { apiKeyEnv: GATEWAY_KEY }\r\n",
            "- id: llm-deepseek\n  config:\n    baseURL: !!js process.env.GATEWAY\n",
            "- insert:\n    - name: '@deepseek-ai/dsh-llm-pi-ai'\n",
        ] {
            assert!(may_set_a_provider(yaml), "{yaml}");
        }
    }

    #[test]
    fn comments_and_other_settings_set_no_provider() {
        for yaml in [
            "",
            "[]\n",
            "# llm-pi-ai:\n#   providers: {}\n",
            "theme: dark # not apiKeyEnv\n",
            "- id: shell\n  disabled: !!js process.platform === 'win32'\n",
        ] {
            assert!(!may_set_a_provider(yaml), "{yaml}");
        }
    }

    #[test]
    fn a_file_that_is_not_yaml_may_set_a_provider() {
        assert!(may_set_a_provider("theme: [dark\n"));
    }
}
