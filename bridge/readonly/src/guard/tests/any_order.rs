//! A client that does anything, an agent that answers whenever it likes, and tasks that end late and may fail.

use std::collections::VecDeque;

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::json;

use super::{super::task::Work, *};

#[derive(Clone, Copy, Debug)]
enum Step {
    ClientSends(&'static str),
    AgentAnswers {
        succeeds: bool,
    },
    AgentReportsModel(&'static str),
    /// Ends one of the tasks that run.
    TaskEnds {
        which: usize,
        disk: Disk,
    },
}

fn step() -> impl Strategy<Value = Step> {
    let others = ["session/load", "session/close", "session/cancel", "session/set_model", "session/list"];
    let disk = prop_oneof![4 => Just(Disk::Working), 1 => Just(Disk::Failing)];
    prop_oneof![
        3 => Just(Step::ClientSends("session/prompt")),
        4 => select(others.to_vec()).prop_map(Step::ClientSends),
        6 => prop::bool::weighted(0.8).prop_map(|succeeds| Step::AgentAnswers { succeeds }),
        1 => select(vec![CHOSEN_MODEL, "hosted"]).prop_map(Step::AgentReportsModel),
        6 => (0..2_usize, disk).prop_map(|(which, disk)| Step::TaskEnds { which, disk }),
    ]
}

/// Every message of the client's has a number, which is its id, and the text of a prompt.
struct World {
    guard: Guard,
    has_required_mode: bool,
    tasks: Vec<Task>,

    /// The label of each message of the client's, by its number.
    client_sent: Vec<String>,
    unanswered: Vec<usize>,
    prompts_that_failed_a_check: Vec<String>,
    /// The labels of those that have reached the agent.
    agent_got: Vec<String>,

    agent_inbox: VecDeque<Value>,
    /// The agent resets its mode at each load and close.
    agent_is_in_ask_mode: bool,
    /// The agent numbers its results and updates.
    agent_sent: u64,
    client_last_got: u64,

    /// As far as the guard has heard.
    is_open: bool,
    has_hosted_model: bool,
}

impl World {
    fn new(rules: GuardRules) -> Self {
        let has_required_mode = rules.required_mode.is_some();
        let switch = has_required_mode.then(|| json!({ "id": 2, "method": "session/set_mode" }));
        Self {
            guard: Rig::new(rules).guard,
            has_required_mode,
            tasks: Vec::new(),
            client_sent: Vec::new(),
            unanswered: Vec::new(),
            prompts_that_failed_a_check: Vec::new(),
            agent_got: Vec::new(),
            agent_inbox: switch.into_iter().collect(),
            agent_is_in_ask_mode: false,
            agent_sent: 0,
            client_last_got: 0,
            is_open: true,
            has_hosted_model: false,
        }
    }

    fn take(&mut self, step: Step) {
        let effects = match step {
            Step::ClientSends(method) => self.client_sends(method),
            Step::AgentAnswers { succeeds } => self.agent_answers(succeeds),
            Step::AgentReportsModel(model) => {
                self.agent_sent += 1;
                let mut report: Value = rpc::parse(&model_report(model)).unwrap();
                report["params"]["number"] = self.agent_sent.into();
                self.guard.handle(Side::Agent, &report.to_string())
            }
            Step::TaskEnds { which, disk } => self.end_task(which, disk),
        };
        for effect in effects {
            match effect {
                Effect::ToAgent(message) => self.agent_gets(rpc::parse(&message).unwrap()),
                Effect::ToClient(message) => self.client_gets(&rpc::parse(&message).unwrap()),
                Effect::Run(task) => self.tasks.push(*task),
                Effect::Deadline(_) | Effect::Tools { .. } => {}
            }
        }
    }

    fn client_sends(&mut self, method: &str) -> Vec<Effect> {
        let number = self.client_sent.len();
        let prompt = [json!({ "type": "text", "text": number.to_string() })];
        let params = json!({ "sessionId": "s", "cwd": "/w", "prompt": prompt, "modelId": "selected" });
        let mut message = json!({ "method": method, "params": params });
        if method != "session/cancel" {
            message["id"] = number.into();
            self.unanswered.push(number);
        }
        self.client_sent.push(label(&message));
        self.guard.handle(Side::Client, &message.to_string())
    }

    fn agent_answers(&mut self, succeeds: bool) -> Vec<Effect> {
        let Some(request) = self.agent_inbox.pop_front() else { return Vec::new() };
        let method = request["method"].as_str().unwrap();
        match method {
            "session/prompt" => assert!(self.agent_is_in_ask_mode || !self.has_required_mode),
            "session/set_mode" => self.agent_is_in_ask_mode = succeeds,
            "session/load" | "session/close" => self.agent_is_in_ask_mode = false,
            _ => {}
        }
        self.agent_sent += 1;
        let model = json!({ "id": "model", "currentValue": CHOSEN_MODEL });
        let answer = if succeeds {
            json!({ "id": request["id"], "result": { "number": self.agent_sent, "to": method, "configOptions": [model] } })
        } else {
            json!({ "id": request["id"], "error": {} })
        };
        self.guard.handle(Side::Agent, &answer.to_string())
    }

    fn end_task(&mut self, which: usize, disk: Disk) -> Vec<Effect> {
        if self.tasks.is_empty() {
            return Vec::new();
        }
        let task = self.tasks.remove(which % self.tasks.len());
        if let Work::PreparePrompt(prompt) | Work::RecheckModel(prompt) = &task.0
            && disk == Disk::Failing
        {
            self.prompts_that_failed_a_check.push(format!("session/prompt {}", rpc::text(&prompt.id)));
        }
        // The agent has answered with this model, whether or not that can be recorded.
        if matches!(task.0, Work::RecordSelection(_)) {
            self.has_hosted_model = false;
        }
        self.guard.finish(task.run(&disk))
    }

    fn agent_gets(&mut self, message: Value) {
        match message["method"].as_str().unwrap() {
            "session/prompt" => {
                assert!(self.is_open, "a prompt passed for a session that is not open");
                assert!(!self.prompts_that_failed_a_check.contains(&label(&message)));
                assert!(!self.has_hosted_model || self.has_required_mode, "a prompt passed on a model not chosen");
            }
            "session/load" | "session/close" => self.is_open = false,
            _ => {}
        }
        self.agent_got.push(label(&message));
        if message.get("id").is_some() {
            self.agent_inbox.push_back(message);
        }
    }

    fn client_gets(&mut self, message: &Value) {
        if let Some(number) = message["result"]["number"].as_u64().or(message["params"]["number"].as_u64()) {
            assert!(number > self.client_last_got, "a message of the agent's overtook an earlier one");
            self.client_last_got = number;
        }
        if let Some(model) = message["params"]["update"]["configOptions"][0]["currentValue"].as_str() {
            self.has_hosted_model = model == "hosted";
        }
        if message["result"]["to"] == "session/load" {
            self.is_open = true;
            self.has_hosted_model = false;
        }
        if let Some(id) = message["id"].as_u64() {
            let index = self.unanswered.iter().position(|number| *number as u64 == id);
            self.unanswered.remove(index.expect("a request was answered twice"));
        }
    }

    fn finish_everything(&mut self) {
        while !self.tasks.is_empty() || !self.agent_inbox.is_empty() {
            self.take(Step::TaskEnds { which: 0, disk: Disk::Working });
            self.take(Step::AgentAnswers { succeeds: true });
        }
    }

    /// While a prompt is held for its mode, requests that cannot concern the mode may pass it.
    fn assert_agent_got_the_clients_order(&self) {
        let may_pass_a_held_prompt = |label: &str| ["session/set_model", "session/list"].contains(&label);
        let mut sent = self.client_sent.iter();
        for got in &self.agent_got {
            if got != "session/set_mode" && !(self.has_required_mode && may_pass_a_held_prompt(got)) {
                assert!(sent.any(|label| label == got), "{got} overtook an earlier message");
            }
        }
        let cancels = |labels: &[String]| labels.iter().filter(|label| *label == "session/cancel").count();
        assert_eq!(cancels(&self.agent_got), cancels(&self.client_sent));
    }
}

/// The method, and for a prompt its number.
fn label(message: &Value) -> String {
    let method = message["method"].as_str().unwrap();
    if method != "session/prompt" {
        return method.to_owned();
    }
    let last_block = message["params"]["prompt"].as_array().unwrap().last().unwrap();
    format!("{method} {}", last_block["text"].as_str().unwrap())
}

fn check(rules: GuardRules, steps: Vec<Step>) {
    let mut world = World::new(rules);
    for step in steps {
        world.take(step);
    }
    world.finish_everything();
    assert_eq!(world.unanswered, [] as [usize; 0]);
    world.assert_agent_got_the_clients_order();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_prompt_reaches_a_writing_mode_and_each_request_is_answered_once(steps in prop::collection::vec(step(), 0..60)) {
        check(plain_rules(Some("ask")), steps);
    }

    #[test]
    fn no_prompt_reaches_a_model_not_chosen_and_each_side_keeps_its_order(steps in prop::collection::vec(step(), 0..60)) {
        check(confined_rules(), steps);
    }
}
