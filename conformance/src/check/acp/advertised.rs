//! Each side may use only what the other has advertised in `initialize`.

use serde_json::Value;

use crate::{check::location::Location, json::items, rules::Rule};

/// `None` where the log does not show them.
#[derive(Default)]
pub struct Advertised {
    client: Option<Value>,
    agent: Option<Value>,
}

/// A capability is the path of its field in the `initialize` request or result.
fn for_method(method: &str) -> Option<&'static str> {
    Some(match method {
        "session/load" => "agentCapabilities.loadSession",
        "session/list" => "agentCapabilities.sessionCapabilities.list",
        "session/resume" => "agentCapabilities.sessionCapabilities.resume",
        "session/close" => "agentCapabilities.sessionCapabilities.close",
        "session/delete" => "agentCapabilities.sessionCapabilities.delete",
        "session/fork" => "agentCapabilities.sessionCapabilities.fork",
        "session/set_title" => "agentCapabilities.sessionCapabilities.title",
        "logout" => "agentCapabilities.auth.logout",
        "auth/status" => "agentCapabilities.auth.status",
        "fs/read_text_file" => "clientCapabilities.fs.readTextFile",
        "fs/write_text_file" => "clientCapabilities.fs.writeTextFile",
        _ if method.starts_with("terminal/") => "clientCapabilities.terminal",
        _ => return None,
    })
}

/// What a tag needs, by the field that has it or the list that it is in.
fn for_tag(place: &str, tag: &Value) -> Option<&'static str> {
    Some(match (place, tag.as_str()?) {
        ("prompt", "image") => "agentCapabilities.promptCapabilities.image",
        ("prompt", "audio") => "agentCapabilities.promptCapabilities.audio",
        ("prompt", "resource") => "agentCapabilities.promptCapabilities.embeddedContext",
        ("mcpServers", "http") => "agentCapabilities.mcpCapabilities.http",
        ("mcpServers", "sse") => "agentCapabilities.mcpCapabilities.sse",
        ("authMethods", "terminal") => "clientCapabilities.auth.terminal",
        ("configOptions", "boolean") => "clientCapabilities.session.configOptions.boolean",
        ("mode", "form") => "clientCapabilities.elicitation.form",
        ("mode", "url") => "clientCapabilities.elicitation.url",
        ("sessionUpdate", "plan_update" | "plan_removed") => "clientCapabilities.plan",
        ("sessionUpdate", "notice") => "clientCapabilities.session.notices",
        ("sessionUpdate", "compaction_update" | "compaction_summary_chunk") => "clientCapabilities.session.compaction",
        ("sessionUpdate", "subagent_update") => "clientCapabilities.subagents",
        _ => return None,
    })
}

impl Advertised {
    pub fn call(&mut self, location: &mut Location<'_>, params: &Value) {
        self.require(location, for_method(location.method), "/method");
        match location.method {
            "initialize" => self.client = Some(params["clientCapabilities"].clone()),
            "session/update" => {
                let update = &params["update"];
                self.require(
                    location,
                    for_tag("sessionUpdate", &update["sessionUpdate"]),
                    "/params/update/sessionUpdate",
                );
                self.require_for_list(location, "/params/update", update, "configOptions");
            }
            "elicitation/create" => self.require(location, for_tag("mode", &params["mode"]), "/params/mode"),
            "session/prompt" => self.require_for_list(location, "/params", params, "prompt"),
            "session/new" | "session/load" | "session/resume" | "session/fork" => {
                self.require_for_list(location, "/params", params, "mcpServers");
                if params["additionalDirectories"].get(0).is_some() {
                    let capability = "agentCapabilities.sessionCapabilities.additionalDirectories";
                    self.require(location, Some(capability), "/params/additionalDirectories");
                }
                if params["systemPrompt"].is_object() {
                    let capability = "agentCapabilities.sessionCapabilities.systemPrompt";
                    self.require(location, Some(capability), "/params/systemPrompt");
                }
            }
            _ => {}
        }
    }

    pub fn answer(&mut self, location: &mut Location<'_>, result: &Value) {
        if location.method == "initialize" {
            self.agent = Some(result["agentCapabilities"].clone());
        }
        self.require_for_list(location, "/result", result, "authMethods");
        self.require_for_list(location, "/result", result, "configOptions");
    }

    /// Whether every session must come from a result of this connection.
    pub fn rules_out_old_sessions(&self) -> bool {
        ["session/load", "session/resume"].into_iter().filter_map(for_method).all(|capability| self.lacks(capability))
    }

    fn lacks(&self, capability: &str) -> bool {
        let mut path = capability.split('.');
        let side = if path.next() == Some("clientCapabilities") { &self.client } else { &self.agent };
        side.as_ref()
            .is_some_and(|all| matches!(path.fold(all, |value, field| &value[field]), Value::Null | Value::Bool(false)))
    }

    fn require(&self, location: &mut Location<'_>, capability: Option<&str>, pointer: &str) {
        if let Some(capability) = capability.filter(|capability| self.lacks(capability)) {
            location.report(Rule::NotAdvertised, pointer, &format!("needs `{capability}`, which was not advertised"));
        }
    }

    fn require_for_list(&self, location: &mut Location<'_>, base: &str, holder: &Value, list: &str) {
        for (index, item) in items(&holder[list]).enumerate() {
            if let capability @ Some(_) = for_tag(list, &item["type"]) {
                self.require(location, capability, &format!("{base}/{list}/{index}/type"));
            }
        }
    }
}
