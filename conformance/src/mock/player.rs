//! Follows the script: a client's message in, and what the agent said next out.

use std::{collections::BTreeMap, mem};

use dexly_base::wire::rpc::{self, RequestId, RpcError};
use dexly_codegen::methods::Sender;
use serde_json::Value;

use super::{
    renames::{Renames, SESSION_FIELDS},
    script::{Query, Script, Step},
};
use crate::json::{id_key, printable};

/// These name a session of an earlier connection, so any id will do.
const REOPENING: [&str; 5] = ["session/load", "session/resume", "session/fork", "thread/resume", "thread/fork"];
/// The parts of an answer that decide what an agent does next.
const DECISIONS: [&str; 4] =
    ["/result/outcome/outcome", "/result/outcome/optionId", "/result/decision", "/result/action"];

pub struct Player {
    name: String,
    steps: Vec<Step>,
    queries: Vec<Query>,
    /// The first step that is not done.
    next: usize,
    /// What the live client has numbered each of the script's requests.
    live_ids: BTreeMap<usize, Value>,
    renames: Renames,
    pub outbox: Vec<Value>,
    pub departures: Vec<String>,
}

impl Player {
    pub fn new(name: &str, Script { steps, queries }: Script) -> Self {
        Self {
            name: name.to_owned(),
            steps,
            queries,
            next: 0,
            live_ids: BTreeMap::new(),
            renames: Renames::default(),
            outbox: Vec::new(),
            departures: Vec::new(),
        }
    }

    /// Sends all that the agent said before it needed the client again.
    pub fn play(&mut self) {
        while let Some(step) = self.steps.get(self.next).filter(|step| step.is_done || step.from == Sender::Agent) {
            if !step.is_done {
                self.send(self.next);
            }
            self.next += 1;
        }
        if self.next == self.steps.len() {
            // The recorded agent died, or the recording was stopped.
            let cause = format!("{} ends before the agent's answer", self.name);
            for id in mem::take(&mut self.live_ids).into_values() {
                self.answer_with_error(&id, &RpcError::internal(&cause));
            }
        }
    }

    fn send(&mut self, index: usize) {
        let step = &mut self.steps[index];
        step.is_done = true;
        let mut message = self.renames.applied(&step.message);
        if let Some(id) = step.request.and_then(|request| self.live_ids.remove(&request)) {
            message["id"] = id;
        }
        self.outbox.push(message);
    }

    /// What the client said before the agent spoke again. It may come in any order.
    fn awaited(&self) -> impl Iterator<Item = usize> {
        let open = (self.next..self.steps.len()).filter(|index| !self.steps[*index].is_done);
        open.take_while(|index| self.steps[*index].from == Sender::Client)
    }

    pub fn hear(&mut self, live: &Value) {
        let matching = self.awaited().find(|index| self.matches(&self.steps[*index], live));
        match matching {
            Some(index) => self.accept(index, live),
            None if self.answer_query(live) => {}
            None => self.refuse(live),
        }
    }

    fn matches(&self, step: &Step, live: &Value) -> bool {
        let Some(method) = step.method() else {
            return live.is_object()
                && live.get("method").is_none()
                && id_key(&live["id"]) == id_key(&step.message["id"]);
        };
        let is_same = |field: &&str| self.renames.applied(&step.message["params"][field]) == live["params"][field];
        live["method"] == method
            && step.is_request() == live.get("id").is_some()
            && (REOPENING.contains(&method) || SESSION_FIELDS.iter().all(is_same))
    }

    fn accept(&mut self, index: usize, live: &Value) {
        let step = &mut self.steps[index];
        step.is_done = true;
        self.renames.learn(&step.message, live);
        let differs = DECISIONS.iter().any(|pointer| step.message.pointer(pointer) != live.pointer(pointer));
        if differs || step.message.get("error").is_some() != live.get("error").is_some() {
            let line = step.line;
            let request = self.describe(index);
            self.departures.push(format!("{}:{line}: the client's {request} differs from the recorded one", self.name));
        }
        if self.steps[index].is_request() {
            self.live_ids.insert(index, live["id"].clone());
        }
        self.play();
        self.answer_early(index);
    }

    /// The recorded client sent several requests at once, and this one may wait for each answer.
    fn answer_early(&mut self, request: usize) {
        let Some(response) = self.steps[request].response.filter(|response| !self.steps[*response].is_done) else {
            return;
        };
        let is_unasked = |step: &Step| step.from == Sender::Client && step.is_request() && !step.is_done;
        let is_independent = |step: &Step| {
            step.is_done || is_unasked(step) || step.request.is_some_and(|request| is_unasked(&self.steps[request]))
        };
        let was_sent_with_others =
            self.steps[request.min(self.next)..request.max(self.next)].iter().all(|step| step.from == Sender::Client);
        if was_sent_with_others && self.steps[self.next..response].iter().all(is_independent) {
            self.send(response);
        }
    }

    /// With what the agent answered nearest to this point of the script, preferring the same params.
    fn answer_query(&mut self, live: &Value) -> bool {
        let asked = |query: &Query| &self.steps[query.request].message;
        let candidates = self.queries.iter().filter(|query| {
            asked(query)["method"] == live["method"] && asked(query)["params"]["cursor"] == live["params"]["cursor"]
        });
        let closeness = |query: &&Query| {
            let differs = self.renames.applied(&asked(query)["params"]) != live["params"];
            (differs, query.request > self.next, query.request.abs_diff(self.next))
        };
        let Some(&Query { request, response }) = candidates.min_by_key(closeness) else { return false };
        self.renames.learn(&self.steps[request].message, live);
        self.live_ids.insert(request, live["id"].clone());
        self.send(response);
        true
    }

    fn refuse(&mut self, live: &Value) {
        let sent = match live["method"].as_str() {
            Some(method)
                if let Some(step) =
                    self.awaited().map(|index| &self.steps[index]).find(|step| step.method() == Some(method)) =>
            {
                let how = match (step.is_request(), live.get("id")) {
                    (true, None) => "with no id",
                    (false, Some(_)) => "with an id",
                    _ => "for another session",
                };
                format!("`{}` {how}", printable(method))
            }
            Some(method) => format!("`{}`", printable(method)),
            None if live.is_object() => "an answer to no open request".to_owned(),
            None => "a line that is no message".to_owned(),
        };
        let departure = match self.steps.get(self.next) {
            Some(step) => {
                format!(
                    "{}:{}: the client sent {sent}, and the script has its {}",
                    self.name,
                    step.line,
                    self.describe(self.next)
                )
            }
            None => format!("{}: the client sent {sent} after the end of the script", self.name),
        };
        if live.get("method").is_some() && live.get("id").is_some() {
            self.answer_with_error(&live["id"], &RpcError::internal(&departure));
        }
        self.departures.push(departure);
    }

    pub fn answer_with_error(&mut self, id: &Value, error: &RpcError) {
        let response = rpc::error(RequestId::of(id).as_ref(), error);
        self.outbox.push(rpc::parse(&response).expect("we have just written it"));
    }

    pub fn finish(&mut self) {
        if let Some(step) = self.steps.get(self.next) {
            self.departures.push(format!(
                "{}:{}: the client left before its {}",
                self.name,
                step.line,
                self.describe(self.next)
            ));
        }
    }

    fn describe(&self, index: usize) -> String {
        let step = &self.steps[index];
        match (step.method(), step.request.and_then(|request| self.steps[request].method())) {
            (Some(method), _) => format!("`{}`", printable(method)),
            (None, Some(method)) => format!("answer to `{}`", printable(method)),
            (None, None) => "answer".to_owned(),
        }
    }
}
