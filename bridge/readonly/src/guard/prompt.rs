//! The checks that a prompt passes on its way to the agent.

use std::{mem, path::PathBuf};

use dexly_base::wire::rpc::{Call, RequestId, RpcError};
use dexly_schema::{
    Meta,
    acp::{ContentBlock, PromptRequest},
    extensions::MessageFacts,
};

use super::{
    prompt_text,
    refusal::{internal, invalid, not_open},
    state::{Asked, Guard, Purpose},
    task::{Task, Work, Worker},
};

/// Adds to the running prompt.
pub const STEER: &str = "_session/steering";
/// How often the session's model may change under a prompt's check, before the prompt is refused.
const RECHECK_LIMIT: usize = 3;

#[derive(Debug)]
pub(super) enum PromptKind {
    NewTurn,
    Steering,
}

/// A prompt, with what was known of its session when its check began.
#[derive(Debug)]
pub(super) struct Prompt {
    pub id: RequestId,
    kind: PromptKind,
    session: String,
    workspace: PathBuf,
    /// `None` for an agent whose models are not checked.
    model: Option<ModelQuestion>,
    /// The agent believes itself to be in our folder, so the model has to be told of the workspace.
    names_workspace: bool,
    blocks: Vec<ContentBlock>,
    /// All that is kept of its `_meta`.
    facts: Option<MessageFacts>,
    rechecks: usize,
}

/// May a page go to this model?
#[derive(Debug, PartialEq)]
pub(super) struct ModelQuestion {
    pub model: String,
    pub is_selected: bool,
    pub workspace: PathBuf,
}

impl ModelQuestion {
    pub fn ask(&self, worker: &dyn Worker) -> Result<(), RpcError> {
        worker.check_model(&self.model, self.is_selected, &self.workspace).map_err(invalid)
    }
}

impl Prompt {
    pub fn check_model(&self, worker: &dyn Worker) -> Result<(), RpcError> {
        self.model.as_ref().map_or(Ok(()), |question| question.ask(worker))
    }

    /// Checks the model and the workspace, and rebuilds the blocks.
    pub fn prepare(&mut self, worker: &dyn Worker) -> Result<(), RpcError> {
        self.check_model(worker)?;
        worker.check_workspace_files(&self.workspace).map_err(invalid)?;
        worker.renew_login().map_err(invalid)?;
        worker.wait_for_tools(&self.session).map_err(internal)?;
        let blocks =
            prompt_text::inline_links(mem::take(&mut self.blocks), |file| worker.read_link(&self.workspace, file))?;
        self.blocks = prompt_text::without_command(blocks, self.names_workspace.then_some(&*self.workspace));
        Ok(())
    }
}

impl Guard {
    pub(super) fn check_prompt(
        &mut self,
        id: &RequestId,
        kind: PromptKind,
        session: String,
        call: &Call<'_>,
    ) -> Result<(), RpcError> {
        let workspace = self.sessions.get(&session).ok_or_else(not_open)?.workspace.clone();
        let model = self.model_question(&session)?;
        let blocks = call
            .param("prompt")
            .ok_or_else(|| RpcError::invalid_params("`prompt` is not a list of ACP content blocks"))?;
        let names_workspace = self.rules.session_folder.is_some();
        let facts = MessageFacts::read(&call.param("_meta"));
        let prompt =
            Prompt { id: id.clone(), kind, session, workspace, model, names_workspace, blocks, facts, rechecks: 0 };
        self.run(Task(Work::PreparePrompt(prompt)));
        Ok(())
    }

    /// The agent was heard during the check, so what the check relied on is looked at again.
    pub(super) fn pass_checked_prompt(&mut self, prompt: Prompt) -> Result<(), RpcError> {
        let changed = || RpcError::internal("the session changed while the prompt was checked; send it again");
        if self.sessions.get(&prompt.session).ok_or_else(not_open)?.workspace != prompt.workspace {
            return Err(changed());
        }
        let model = self.model_question(&prompt.session)?;
        if model != prompt.model {
            if prompt.rechecks == RECHECK_LIMIT {
                return Err(changed());
            }
            self.run(Task(Work::RecheckModel(Prompt { model, rechecks: prompt.rechecks + 1, ..prompt })));
            return Ok(());
        }
        let meta = prompt.facts.and_then(|facts| facts.to_meta());
        let request = PromptRequest { meta, prompt: prompt.blocks, session_id: prompt.session.into() };
        match prompt.kind {
            PromptKind::NewTurn => self.send_in_safe_mode(prompt.id, request)?,
            PromptKind::Steering => {
                self.ask_agent(STEER, &request, Asked::ForClient { id: prompt.id, purpose: Purpose::Other });
            }
        }
        Ok(())
    }

    fn model_question(&self, id: &str) -> Result<Option<ModelQuestion>, RpcError> {
        if !self.rules.checks_models {
            return Ok(None);
        }
        let session = self.sessions.get(id).ok_or_else(not_open)?;
        let Some(model) = session.model.clone() else {
            return Err(RpcError::invalid_params("the agent has not named the session's model; select one"));
        };
        // The agent may report the new model before it answers the request that selects it.
        let is_being_selected = self.is_under_way(|purpose| match purpose {
            Purpose::Select { session: selected_for, model: selected } => selected_for == id && *selected == model,
            _ => false,
        });
        let is_selected = is_being_selected || session.selection.as_ref() == Some(&model);
        Ok(Some(ModelQuestion { model, is_selected, workspace: session.workspace.clone() }))
    }
}
