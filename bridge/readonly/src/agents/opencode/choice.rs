//! Which model the user has chosen in OpenCode. A page goes to that model, or nowhere.
//!
//! When OpenCode 1.18.18 cannot use the chosen model, or is told of none, its ACP server takes a hosted one and says
//! nothing. Asking it for its resolved config would run the user's plugins and write into their config folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use dexly_base::machine::{Machine, os::Os};
use serde_json::{Map, Value};

use super::config;
use crate::{
    profile::{ModelCheck, ModelNotChosen},
    workspace::RuleFiles,
};

const CARRIED: [&str; 5] = ["provider", "model", "small_model", "enabled_providers", "disabled_providers"];
/// OpenCode's own agents that are also sent the conversation.
const HELPERS: [&str; 3] = ["title", "summary", "compaction"];
const SELECT: &str = "Select a model for this session";

#[derive(Debug)]
pub struct ModelChoice {
    /// The settings that choose and reach models, and nothing else of the user's config.
    pub config: Value,
    /// Variables that the shell had at `dexly install`, and that we lack.
    missing_variables: Vec<String>,
    user_home: PathBuf,
}

impl ModelChoice {
    pub fn read(machine: &Machine) -> Result<Self> {
        let state = machine.folder("XDG_STATE_HOME", ".local/state").join("opencode/model.json");
        let state = fs::read(state).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
        let config = carried(config::users(machine)?.into(), &state);
        Ok(Self { config, missing_variables: machine.shell_only.clone(), user_home: machine.user_home.clone() })
    }

    /// Whether the user has set up that provider, or one of its variants, and not ruled it out.
    pub fn uses(&self, provider: &str) -> bool {
        let defined = self.config["provider"].as_object().into_iter().flat_map(|all| all.keys().map(String::as_str));
        let enabled = self.config["enabled_providers"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let chosen = ["model", "small_model"].into_iter().filter_map(|key| self.config[key].as_str()).map(provider_of);
        defined.chain(enabled).chain(chosen).any(|id| id.starts_with(provider) && allows(&self.config, id))
    }

    fn check_choice(&self, model: &str) -> Result<()> {
        if self.missing_variables.iter().any(|name| name == config::INLINE) {
            return Err(only_in_the_shell(config::INLINE));
        }
        match self.config["model"].as_str() {
            Some(chosen) => {
                refuse_unset(&self.config["model"])?;
                ensure!(
                    model == chosen,
                    ModelNotChosen(format!(
                        "you chose `{chosen}` in OpenCode, and this session has `{model}`. {SELECT}. If yours is not \
                         offered, define its provider in OpenCode's config, since no plugin runs here, and store its \
                         key with `opencode auth login`, since a browser lacks your shell's variables"
                    ))
                );
            }
            None => ensure!(
                sole_provider(&self.config) == Some(provider_of(model)),
                ModelNotChosen(format!(
                    "you have chosen no model in OpenCode, and it would send the page to `{model}`. {SELECT}, or set \
                     `model` in OpenCode's config"
                ))
            ),
        }
        Ok(())
    }

    /// Without its address, a provider that OpenCode knows is reached at its public one.
    fn check_address(&self, model: &str) -> Result<()> {
        let id = provider_of(model);
        let mut provider = self.config["provider"][id].clone();
        // Without its key the page still goes only where it should.
        if let Some(options) = provider.get_mut("options").and_then(Value::as_object_mut) {
            options.remove("apiKey");
        }
        refuse_unset(&provider)?;
        let variable = format!("{}_BASE_URL", id.to_uppercase().replace('-', "_"));
        if provider["options"]["baseURL"].is_null() && self.missing_variables.contains(&variable) {
            return Err(only_in_the_shell(&variable));
        }
        Ok(())
    }
}

impl ModelCheck for ModelChoice {
    fn check(&self, model: &str, is_selected: bool, workspace: &Path) -> Result<()> {
        let agents = HELPERS.map(|name| &self.config["agent"][name]["model"]);
        let helpers = [&self.config["small_model"]].into_iter().chain(agents);
        let lists = ["enabled_providers", "disabled_providers"].map(|list| &self.config[list]);
        helpers.clone().chain(lists).try_for_each(refuse_unset)?;
        let receivers: Vec<_> = [model].into_iter().chain(helpers.filter_map(Value::as_str)).collect();
        receivers.iter().try_for_each(|receiver| self.check_address(receiver))?;

        // A workspace may be a stranger's, so its config can stop a page, and never redirect it.
        let mut is_chosen = is_selected;
        let folders = config::project(workspace, RuleFiles::of_workspace(Os::CURRENT, workspace), &self.user_home)?;
        for (path, project) in
            folders.into_iter().flat_map(|folder| folder.plain.into_iter().chain(folder.hidden).rev())
        {
            let path = path.display();
            let project = Value::from(project);
            for id in receivers.iter().map(|receiver| provider_of(receiver)) {
                ensure!(
                    allows(&project, id) && reaches_alike(&project["provider"][id], &self.config["provider"][id]),
                    "{path} changes or rules out the provider `{id}`, and a workspace's config is not used here. \
                     Copy that setting to your own OpenCode config, or select another provider's model"
                );
            }
            match named_model(&project).filter(|_| !is_chosen) {
                Some(named) if named != model => {
                    bail!(ModelNotChosen(format!("{path} chooses `{named}`, and this session has `{model}`. {SELECT}")))
                }
                Some(_) => is_chosen = self.config["model"] == model,
                None => {}
            }
        }
        if is_chosen { Ok(()) } else { self.check_choice(model) }
    }
}

/// `model` becomes the one that OpenCode's terminal would start with, as far as the user has decided that.
fn carried(all: Value, state: &Value) -> Value {
    let mut kept: Map<_, _> =
        CARRIED.iter().filter_map(|key| Some(((*key).to_owned(), all.get(key)?.clone()))).collect();
    let helper = |name: &&str| {
        let settings = ["model", "disable"].map(|key| Some((key.to_owned(), all["agent"][name].get(key)?.clone())));
        ((*name).to_owned(), settings.into_iter().flatten().collect())
    };
    kept.insert("agent".to_owned(), Value::Object(HELPERS.iter().map(helper).collect()));
    let recent = || {
        let mut models = state["recent"].as_array()?.iter();
        let last = models.find(|model| model["providerID"].as_str().is_some_and(|id| allows(&all, id)))?;
        Some(format!("{}/{}", last["providerID"].as_str()?, last["modelID"].as_str()?))
    };
    let listed = || {
        let id = sole_provider(&all)?;
        Some(format!("{id}/{}", all["provider"][id]["models"].as_object()?.keys().next()?))
    };
    let model = named_model(&all).map(str::to_owned).or_else(recent).or_else(listed);
    kept.extend(model.map(|model| ("model".to_owned(), Value::from(model))));
    kept.into()
}

fn named_model(config: &Value) -> Option<&str> {
    let agent = config["default_agent"].as_str().unwrap_or("build");
    let places = [&config["mode"][agent]["model"], &config["agent"][agent]["model"], &config["model"]];
    places.into_iter().find_map(Value::as_str)
}

/// The one provider that the config enables, or else defines.
fn sole_provider(config: &Value) -> Option<&str> {
    let names: Vec<_> = match config["enabled_providers"].as_array() {
        Some(enabled) => enabled.iter().filter_map(Value::as_str).collect(),
        None => config["provider"].as_object()?.keys().map(String::as_str).collect(),
    };
    match names.into_iter().filter(|id| allows(config, id)).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => None,
    }
}

fn allows(config: &Value, provider: &str) -> bool {
    let lists = |list: &str| config[list].as_array().map(|ids| ids.iter().any(|id| id == provider));
    lists("enabled_providers") != Some(false) && lists("disabled_providers") != Some(true)
}

fn reaches_alike(project: &Value, own: &Value) -> bool {
    ["/api", "/npm", "/options/baseURL", "/whitelist", "/blacklist"]
        .iter()
        .all(|setting| project.pointer(setting).is_none_or(|value| Some(value) == own.pointer(setting)))
}

fn provider_of(model: &str) -> &str {
    model.split('/').next().unwrap_or_default()
}

fn refuse_unset(setting: &Value) -> Result<()> {
    config::unset_variable(&setting.to_string()).map_or(Ok(()), |name| Err(only_in_the_shell(name)))
}

fn only_in_the_shell(variable: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "OpenCode's choice of model depends on {variable}, which is not set: a browser lacks your shell's variables. \
         Write its value into OpenCode's config, or into a file that `{{file:…}}` names there"
    )
}

#[cfg(test)]
mod tests {
    use dexly_base::machine::files;
    use serde_json::json;

    use super::*;

    type Saved<'a> = &'a [(&'a str, &'a str)];

    /// The verdict on `model` for a home that holds `saved` and a workspace `w`.
    fn verdict(saved: Saved<'_>, shell_only: &[&str], model: &str, is_selected: bool) -> String {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in saved.iter().chain([&("w/.git", "")]) {
            let name = name.replace("OWN", ".config/opencode");
            files::write(&home.path().join(name), text.as_bytes()).unwrap();
        }
        let mut machine = Machine::new(Os::CURRENT, home.path().into(), [("PATH", "")]);
        machine.shell_only = shell_only.iter().map(|name| (*name).to_owned()).collect();
        let outcome = ModelChoice::read(&machine).unwrap().check(model, is_selected, &home.path().join("w"));
        outcome.map_or_else(|error| error.to_string(), |()| "passes".into())
    }

    #[test]
    fn each_way_of_choosing_passes_its_model_and_no_other() {
        let cases: &[Saved<'_>] = &[
            &[("OWN/opencode.json", r#"{"model":"p/m"}"#)],
            &[("OWN/opencode.json", r#"{"model":"q/x","default_agent":"mine","agent":{"mine":{"model":"p/m"}}}"#)],
            &[("OWN/opencode.json", r#"{"mode":{"build":{"model":"p/m"}}}"#)],
            &[("OWN/agents/build.md", "---\nmodel: >-\n  p/m\n---")],
            &[("OWN/agents/build.md", "---\nmodel: p/m\ntools: [\n---")],
            &[("OWN/agents/build.md", "\u{feff}---\r\nmodel: 'p/m' # local\r\n---\r\nmodel: q/x")],
            &[(".local/state/opencode/model.json", r#"{"recent":[{"providerID":"p","modelID":"m"}]}"#)],
            &[("OWN/opencode.json", r#"{"provider":{"p":{"options":{"apiKey":"{env:KEY}"}}}}"#)],
            &[("OWN/opencode.json", r#"{"enabled_providers":["p"],"provider":{"q":{"api":"{env:URL}"}}}"#)],
            &[("OWN/opencode.json", r#"{"model":"p/m"}"#), ("w/opencode.json", r#"{"model":"p/m","mcp":{}}"#)],
        ];
        for saved in cases {
            assert_eq!(verdict(saved, &[], "p/m", false), "passes", "{saved:?}");
            assert_ne!(verdict(saved, &[], "opencode/x", false), "passes", "{saved:?}");
        }
    }

    #[test]
    fn a_provider_is_in_use_only_if_it_is_set_up_and_allowed() {
        let uses =
            |config| ModelChoice { config, missing_variables: Vec::new(), user_home: PathBuf::new() }.uses("cloud");
        assert!(uses(json!({ "model": "cloud/m" })));
        assert!(uses(json!({ "provider": { "cloud-other": {} } })));
        assert!(!uses(json!({ "disabled_providers": ["cloud"], "provider": { "cloud": {} } })));
        assert!(!uses(json!({ "model": "gateway/cloud/m" })));
    }

    const OWN_CHOICE: (&str, &str) = ("OWN/opencode.json", r#"{"model":"p/m"}"#);

    #[track_caller]
    fn assert_refused_unless_selected(saved: Saved<'_>, shell_only: &[&str], cause: &str) {
        assert!(verdict(saved, shell_only, "p/m", false).contains(cause));
        assert_eq!(verdict(saved, shell_only, "p/m", true), "passes");
    }

    #[track_caller]
    fn assert_always_refused(saved: Saved<'_>, shell_only: &[&str], cause: &str) {
        assert!(verdict(saved, shell_only, "p/m", false).contains(cause));
        assert!(verdict(saved, shell_only, "p/m", true).contains(cause));
    }

    #[test]
    fn a_selection_lifts_a_refusal_about_the_choice() {
        let two_providers = ("OWN/opencode.json", r#"{"provider":{"p":{},"q":{}}}"#);
        let workspaces_agent = ("w/.opencode/agent/build.md", "---\nmodel: q/x\n---");
        assert_refused_unless_selected(&[], &[], "chosen no model");
        assert_refused_unless_selected(&[two_providers], &[], "chosen no model");
        assert_refused_unless_selected(&[OWN_CHOICE], &["OPENCODE_CONFIG_CONTENT"], "OPENCODE_CONFIG_CONTENT");
        assert_refused_unless_selected(&[("w/opencode.json", r#"{"model":"p/m"}"#)], &[], "chosen no model");
        assert_refused_unless_selected(&[OWN_CHOICE, workspaces_agent], &[], "chooses `q/x`");
    }

    #[test]
    fn no_selection_lifts_a_refusal_about_the_provider() {
        let helper = r#"{"model":"p/m","small_model":"q/s","provider":{"q":{"options":{"baseURL":"{env:URL}"}}}}"#;
        let redirection = ("w/opencode.json", r#"{"provider":{"p":{"options":{"baseURL":"u"}}}}"#);
        assert_always_refused(&[OWN_CHOICE], &["P_BASE_URL"], "P_BASE_URL");
        assert_always_refused(&[("OWN/opencode.json", helper)], &[], "URL");
        assert_always_refused(&[OWN_CHOICE, ("w/opencode.jsonc", r#"{"enabled_providers":["q"]}"#)], &[], "rules out");
        assert_always_refused(&[OWN_CHOICE, redirection], &[], "changes");
        assert_always_refused(&[OWN_CHOICE, ("w/opencode.json", "{")], &[], "line 1");
    }
}
