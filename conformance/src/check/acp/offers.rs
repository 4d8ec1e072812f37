//! The client may choose only what the agent has offered.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::{
    check::{life_cycle::Memo, location::Location},
    json::{items, texts},
    rules::Rule,
};

const NOT_OFFERED: &str = "is not one that the agent offered";

#[derive(Default)]
pub struct Offers {
    /// Without those for a terminal.
    auth_methods: Option<Vec<String>>,
    cursors: HashSet<String>,
    by_session: HashMap<String, Settings>,
}

#[derive(Default)]
struct Settings {
    modes: HashSet<String>,
    /// With no values for an option that is not a list.
    options: HashMap<String, HashSet<String>>,
}

impl Offers {
    pub fn call(&mut self, location: &mut Location<'_>, params: &Value) {
        let text = |field| params[field].as_str();
        let settings = text("sessionId").and_then(|id| self.by_session.get_mut(id));
        match (location.method, settings) {
            ("authenticate", _) => {
                if let (Some(id), Some(offered)) = (text("methodId"), &self.auth_methods)
                    && !offered.iter().any(|method| method == id)
                {
                    location.report(
                        Rule::AuthMethod,
                        "/params/methodId",
                        "is not one that the agent offered for `authenticate`",
                    );
                }
            }
            ("session/list", _) if text("cursor").is_some_and(|cursor| !self.cursors.contains(cursor)) => {
                location.report(Rule::ListCursor, "/params/cursor", "is no `nextCursor` of this connection");
            }
            ("session/set_mode", Some(settings)) if text("modeId").is_some_and(|id| !settings.modes.contains(id)) => {
                location.report(Rule::SessionMode, "/params/modeId", NOT_OFFERED);
            }
            ("session/set_config_option", Some(settings)) => {
                match text("configId").map(|id| settings.options.get(id)) {
                    Some(None) => location.report(Rule::ConfigOption, "/params/configId", NOT_OFFERED),
                    Some(Some(values)) if text("value").is_some_and(|value| !values.contains(value)) => {
                        location.report(Rule::ConfigOption, "/params/value", NOT_OFFERED);
                    }
                    _ => {}
                }
            }
            ("session/update", Some(settings)) => settings.learn(&params["update"]),
            _ => {}
        }
    }

    pub fn answer(&mut self, location: &mut Location<'_>, request: &Memo, result: &Value) {
        let chosen = result["outcome"]["optionId"].as_str().map(str::to_owned);
        match location.method {
            "initialize" => {
                let usable = items(&result["authMethods"]).filter(|method| method["type"] != "terminal");
                self.auth_methods =
                    Some(usable.filter_map(|method| method["id"].as_str().map(str::to_owned)).collect());
            }
            "session/list" => self.cursors.extend(result["nextCursor"].as_str().map(str::to_owned)),
            "session/request_permission" if chosen.is_some_and(|id| !request.ids.contains(&id)) => {
                location.report(Rule::PermissionOption, "/result/outcome/optionId", NOT_OFFERED);
            }
            "session/new" | "session/fork" | "session/load" | "session/resume" | "session/set_config_option" => {
                let Some(id) = result["sessionId"].as_str().or(request.session.as_deref()) else { return };
                // A load or resume need not repeat what the session offers.
                if location.method == "session/new" || result["modes"].is_object() || result["configOptions"].is_array()
                {
                    self.by_session.entry(id.to_owned()).or_default().learn(result);
                }
            }
            _ => {}
        }
    }
}

impl Settings {
    fn learn(&mut self, state: &Value) {
        self.modes.extend(texts(&state["modes"]["availableModes"], "id"));
        let Some(options) = state["configOptions"].as_array() else { return };
        self.options.clear();
        for option in options {
            let grouped = items(&option["options"]).flat_map(|group| texts(&group["options"], "value"));
            let values: HashSet<_> = grouped.chain(texts(&option["options"], "value")).collect();
            // OpenCode 1.18 lists its modes only so, and takes them in `session/set_mode` too.
            if option["category"] == "mode" {
                self.modes.extend(values.iter().cloned());
            }
            self.options.extend(option["id"].as_str().map(|id| (id.to_owned(), values)));
        }
    }
}
