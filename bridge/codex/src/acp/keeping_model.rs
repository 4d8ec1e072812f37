//! Stores a session's model, effort and speed, and takes them up again.

use dexly_base::process::lock;

use super::{agent::Agent, session::Session};
use crate::app_server::{ModelChoice, Notice};

/// What the store has, as far as we know.
#[derive(Default)]
pub struct SavedModel {
    pub choice: Option<ModelChoice>,
    /// A turn with the earlier choice may be recorded after it, and would pass for another program's.
    was_saved_during_prompt: bool,
}

impl Agent {
    /// Stores the session's present choice, unless that is stored already.
    pub async fn save_model(&self, session: &Session) {
        let mut saved = session.saved_model.lock().await;
        if saved.choice != Some(lock(&session.choices).model_choice()) {
            self.write_model(session, &mut saved).await;
        }
    }

    /// For a choice that the user has just made.
    pub async fn save_chosen_model(&self, session: &Session) {
        let is_in_prompt = self.open_prompts(&session.id) > 0;
        let mut saved = session.saved_model.lock().await;
        saved.was_saved_during_prompt |= is_in_prompt;
        self.write_model(session, &mut saved).await;
    }

    pub async fn save_model_after_prompt(&self, session: &Session) {
        let mut saved = session.saved_model.lock().await;
        if saved.was_saved_during_prompt {
            saved.was_saved_during_prompt = false;
            self.write_model(session, &mut saved).await;
        }
    }

    async fn write_model(&self, session: &Session, saved: &mut SavedModel) {
        let Some(store) = &self.codex.model_store else { return };
        let choice = lock(&session.choices).model_choice();
        if let Err(error) = store.save(&session.id, choice.clone()).await {
            let title = "The session's model cannot be stored. Check it when you open the session again";
            session.watcher.tell(Notice::warning(title, Some(format!("{error:#}")))).await;
        }
        saved.choice = Some(choice);
    }

    /// While its Codex was gone, another program may have run a turn with another model. `kept` is what the thread has
    /// been opened with again.
    pub async fn catch_up_on_model(&self, session: &Session, kept: Option<ModelChoice>) {
        let saved = session.saved_model.lock().await;
        let Some(kept) = kept.filter(|_| !saved.was_saved_during_prompt) else { return };
        let earlier = lock(&session.choices).model_choice();
        lock(&session.choices).keep(kept);
        drop(saved);
        if lock(&session.choices).model_choice() != earlier {
            self.send_options(session).await;
        }
    }
}
