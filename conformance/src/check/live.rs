//! Judges a live client, one message at a time.

use dexly_codegen::methods::Sender;
use serde_json::Value;

use super::{Finding, Findings, conversation::Conversation};
use crate::{
    rules::Policy,
    schemas::Schemas,
    transcript::{Entry, Sides},
};

const NAME: &str = "the connection";

pub struct ClientChecker<'a> {
    conversation: Conversation<'a>,
    policy: &'a Policy,
    /// Of both sides. A finding's line is its message's place among them.
    messages: usize,
    /// Why some messages could not be judged.
    pub error: Option<String>,
}

impl<'a> ClientChecker<'a> {
    pub fn new(schemas: &'a Schemas, policy: &'a Policy) -> Self {
        Self { conversation: Conversation::new(schemas, Sides::Both, ""), policy, messages: 0, error: None }
    }

    /// The client's faults that this message shows. The rules need to see the agent's messages too.
    pub fn message(&mut self, from: Sender, message: &Value) -> Vec<Finding> {
        self.messages += 1;
        let mut findings = Findings::new(NAME, self.policy);
        self.conversation.message(&Entry::new(self.messages, from, message.clone()), &mut findings);
        self.error = self.error.take().or(findings.errors.pop());
        of_client(findings)
    }

    /// The place of the latest message.
    pub fn line(&self) -> usize {
        self.messages
    }

    /// The client's faults that only the end shows.
    pub fn finish(self) -> Vec<Finding> {
        let mut findings = Findings::new(NAME, self.policy);
        self.conversation.finish(&mut findings);
        of_client(findings)
    }
}

fn of_client(findings: Findings) -> Vec<Finding> {
    findings.listed.into_iter().filter(|finding| finding.culprit == Sender::Client).collect()
}
