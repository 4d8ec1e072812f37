//! Terminals and URL elicitations, from their creation to their end.

use std::{collections::HashMap, mem};

use dexly_codegen::methods::Sender;
use serde_json::Value;

use crate::{
    check::{life_cycle::Memo, location::Location},
    rules::Rule,
};

#[derive(Default)]
pub struct Handles {
    /// With the line that asked for each.
    terminals: HashMap<String, usize>,
    /// Whether each is still outstanding.
    elicitations: HashMap<String, bool>,
}

impl Handles {
    pub fn call(&mut self, location: &mut Location<'_>, params: &Value) {
        if let Some(id) = params["terminalId"].as_str() {
            if !self.terminals.contains_key(id) {
                location.report(Rule::UnknownTerminal, "/params/terminalId", "names no terminal that is open");
            } else if location.method == "terminal/release" {
                self.terminals.remove(id);
            }
        }
        if let Some(id) = params["elicitationId"].as_str() {
            let is_new = location.method == "elicitation/create";
            match (is_new, self.elicitations.insert(id.to_owned(), is_new)) {
                (true, Some(true)) => location.report(Rule::ElicitationId, "/params/elicitationId", "is still in use"),
                (false, None) => location.report(Rule::ElicitationId, "/params/elicitationId", "names no elicitation"),
                _ => {}
            }
        }
    }

    pub fn answer(&mut self, location: &Location<'_>, request: &Memo, result: Option<&Value>) {
        let field = |name| result.and_then(|result| result[name].as_str());
        match (location.method, request.ids.first()) {
            ("terminal/create", _) => {
                self.terminals.extend(field("terminalId").map(|id| (id.to_owned(), request.line)))
            }
            ("elicitation/create", Some(id)) if field("action") != Some("accept") => {
                self.elicitations.insert(id.clone(), false);
            }
            _ => {}
        }
    }

    pub fn finish(&mut self, location: &mut Location<'_>) {
        let mut lines: Vec<_> = mem::take(&mut self.terminals).into_values().collect();
        lines.sort_unstable();
        for line in lines {
            let mut created = location.earlier(line, Sender::Agent, "terminal/create");
            created.report(Rule::TerminalRelease, "", "creates a terminal that is never released");
        }
    }
}
