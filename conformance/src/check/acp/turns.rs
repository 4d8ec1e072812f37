//! What must follow a cancel, and when a session must be silent.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::{
    check::{life_cycle::Memo, location::Location},
    rules::Rule,
};

#[derive(Default)]
pub struct Turns {
    by_session: HashMap<String, State>,
}

#[derive(Default)]
struct State {
    open_prompts: usize,
    /// A request from before this line was open when the turn was cancelled.
    last_cancel: usize,
    /// Those of the last turn. A command of an earlier one may end at any time.
    tool_calls: HashSet<String>,
    /// The rule that content would break now.
    silence: Option<Rule>,
}

impl Turns {
    pub fn call(&mut self, location: &mut Location<'_>, params: &Value) {
        let Some(id) = params["sessionId"].as_str() else { return };
        let state = self.by_session.entry(id.to_owned()).or_default();
        match location.method {
            "session/prompt" => {
                if state.open_prompts == 0 {
                    state.tool_calls.clear();
                }
                state.open_prompts += 1;
                state.silence = None;
            }
            "session/cancel" | "session/close" => state.last_cancel = location.line,
            "session/load" => state.silence = None,
            "session/resume" if state.open_prompts == 0 => state.silence = Some(Rule::ReplayOnResume),
            "session/update" => state.update(location, &params["update"]),
            _ => {}
        }
    }

    pub fn answer(&mut self, location: &mut Location<'_>, request: &Memo, result: Option<&Value>) {
        let Some(state) = request.session.as_deref().and_then(|id| self.by_session.get_mut(id)) else { return };
        let was_cancelled = request.line < state.last_cancel;
        let must_be_cancelled = format!(r#"must be "cancelled", after the cancel on line {}"#, state.last_cancel);
        match (location.method, result) {
            ("session/resume", _) => state.silence = None,
            ("session/prompt", _) => {
                state.open_prompts = state.open_prompts.saturating_sub(1);
                if !was_cancelled {
                    return;
                }
                state.silence = (state.open_prompts == 0).then_some(Rule::UpdateAfterCancel);
                match result.map(|result| result["stopReason"].as_str()) {
                    None => location.report(
                        Rule::CancelledTurn,
                        "/error",
                        r#"must give way to the stop reason "cancelled""#,
                    ),
                    Some(Some("cancelled") | None) => {}
                    Some(_) => location.report(Rule::CancelledTurn, "/result/stopReason", &must_be_cancelled),
                }
            }
            ("session/request_permission", Some(result))
                if was_cancelled && result["outcome"]["outcome"] == "selected" =>
            {
                location.report(Rule::CancelledPermission, "/result/outcome/outcome", &must_be_cancelled);
            }
            _ => {}
        }
    }
}

impl State {
    fn update(&mut self, location: &mut Location<'_>, update: &Value) {
        match (update["sessionUpdate"].as_str().unwrap_or_default(), update["toolCallId"].as_str()) {
            ("tool_call", Some(id)) => {
                self.tool_calls.insert(id.to_owned());
            }
            // A call that has outlasted its turn may end as the session is opened again.
            ("tool_call_update", _) if self.silence == Some(Rule::ReplayOnResume) => return,
            ("tool_call_update", Some(id)) if self.tool_calls.contains(id) => {}
            ("user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk", _) => {}
            // The others describe the session, and may come at any time.
            _ => return,
        }
        match self.silence.take() {
            Some(rule @ Rule::ReplayOnResume) => {
                location.report(rule, "/params/update", "replays history during a resume")
            }
            Some(rule) => location.report(rule, "/params/update", "comes after its cancelled turn has ended"),
            None => {}
        }
    }
}
