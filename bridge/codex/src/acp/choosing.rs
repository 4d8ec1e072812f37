//! The user's choice of a session's mode and options: making it, storing it, and taking it up again.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use dexly_base::process::lock;
use dexly_schema::acp::{
    ConfigOptionUpdate, CurrentModeUpdate, SessionConfigOption, SessionUpdate, SetSessionConfigOptionRequest,
    SetSessionConfigOptionResponse, SetSessionModeRequest, SetSessionModeResponse,
};
use dexly_schema::extensions::StopCause;

use super::{
    agent::Agent,
    client::invalid,
    session::Session,
    translate::{mode::Mode, options, reopening},
};
use crate::app_server::{Choice, Notice, Server, access::Access};

impl Agent {
    pub async fn set_mode(&self, request: SetSessionModeRequest) -> Result<SetSessionModeResponse> {
        let session = self.session(&request.session_id)?;
        self.choose(&session, options::MODE, &request.mode_id).await?;
        self.send_options(&session).await;
        Ok(SetSessionModeResponse::default())
    }

    pub async fn set_option(&self, request: SetSessionConfigOptionRequest) -> Result<SetSessionConfigOptionResponse> {
        let SetSessionConfigOptionRequest::ValueId { session_id, config_id, value, .. } = request else {
            return Err(invalid("No option is a boolean. Send one of the option's values."));
        };
        let session = self.session(&session_id)?;
        self.choose(&session, &config_id, &value).await?;
        if *config_id == options::MODE {
            send_mode(&session).await;
        }
        Ok(SetSessionConfigOptionResponse::new(self.options_of(&session)))
    }

    /// Waits for nothing before the choice is made, so a prompt sent right behind it gets it.
    async fn choose(&self, session: &Session, option: &str, value: &str) -> Result<()> {
        let earlier = lock(&session.choices).clone();
        let mut chosen = earlier.clone();
        options::choose(&mut chosen, &self.known_models(session), &session.configured, option, value)
            .map_err(invalid)?;
        let access = self.access_in(session, chosen.mode).map_err(|error| invalid(format!("{error:#}")))?;
        *lock(&session.choices) = chosen.clone();

        let outdate = async {
            if earlier != chosen {
                session.control().outdate().await;
            }
        };
        if ![options::MODE, options::COLLABORATION].contains(&option) {
            tokio::join!(biased; self.save_chosen_model(session), outdate);
            return Ok(());
        }
        if option == options::MODE {
            lock(&session.watcher.updates).withdraw_mode_notice();
        }
        let (ended, ..) = tokio::join!(biased; end_wider_work(session, &access), self.save_choice(session), outdate);
        ended.context("The mode is set, but what runs with more access could not be ended. Close the session")
    }

    fn access_in(&self, session: &Session, mode: Mode) -> Result<Access> {
        mode.access(&session.configured, self.options.limits, &session.setup.roots)
    }

    /// Stores the session's present mode, unless that is stored already.
    pub async fn save_choice(&self, session: &Session) {
        let mut saved = session.saved_choice.lock().await;
        let choices = lock(&session.choices).clone();
        // A mode that the config rules out runs no turn, and the stored choice stays for when it no longer does.
        let Ok(access) = self.access_in(session, choices.mode) else { return };
        let is_default = choices.mode == Mode::first(&session.configured);
        let choice = Choice {
            access,
            mode: (!is_default).then(|| choices.mode.id().to_owned()),
            is_planning: choices.is_planning,
            limits: saved.as_ref().map(|saved| saved.limits.clone()).unwrap_or_default(),
        };
        if saved.as_ref() != Some(&choice) {
            self.write_choice(session, &choice).await;
            *saved = Some(choice);
        }
    }

    /// Writes `choice` as the session's, whatever its present mode. The user is told of a failure.
    pub async fn write_choice(&self, session: &Session, choice: &Choice) {
        let Some(store) = &self.options.choice_store else { return };
        if let Err(error) = store.save(&session.id, choice.clone()).await {
            let title = "The session's mode cannot be stored. Check it when you open the session again";
            session.watcher.tell(Notice::warning(title, Some(format!("{error:#}")))).await;
        }
    }

    /// `None` if it cannot be read.
    pub async fn last_choice(&self, server: &Server, thread_id: &str) -> Option<Choice> {
        self.options.choice_store.as_ref()?.last(server, thread_id).await
    }

    /// Puts a session that has been opened again into the mode that `last` allows.
    pub async fn take_up_choice(&self, session: &Session, last: Option<Choice>) {
        if self.options.choice_store.is_none() {
            return;
        }
        let reopening =
            reopening::reopen(last.as_ref(), &session.configured, self.options.limits, &session.setup.roots);
        {
            let mut choices = lock(&session.choices);
            choices.mode = reopening.mode;
            choices.is_planning = reopening.is_planning;
        }
        *session.saved_choice.lock().await = last;
        if let Some(notice) = reopening.notice {
            session.watcher.show(|updates| updates.tell_of_mode(notice)).await;
            self.save_choice(session).await;
        }
    }

    /// While its Codex was gone, another program may have had the thread, and its user may have chosen less.
    pub async fn catch_up_on_choice(&self, session: &Session, server: &Server) {
        if self.options.choice_store.is_none() {
            return;
        }
        let saved = session.saved_choice.lock().await;
        let last = self.last_choice(server, &session.id).await;
        let mode = lock(&session.choices).mode;
        let covers_mode = |last: &Choice| {
            self.access_in(session, mode).is_ok_and(|access| access.is_within(&last.access, &session.setup.roots))
        };
        if last == *saved || last.as_ref().is_some_and(covers_mode) {
            return;
        }
        drop(saved);
        self.take_up_choice(session, last).await;
        send_mode(session).await;
        self.send_options(session).await;
    }

    pub fn options_of(&self, session: &Session) -> Vec<SessionConfigOption> {
        options::list(&lock(&session.choices), &self.known_models(session))
    }

    pub async fn send_options(&self, session: &Session) {
        let update = ConfigOptionUpdate::new(self.options_of(session));
        session.watcher.send(None, [SessionUpdate::ConfigOptionUpdate(update)]).await;
    }
}

async fn send_mode(session: &Session) {
    let update = CurrentModeUpdate::new(lock(&session.choices).mode.id().to_owned().into());
    session.watcher.send(None, [SessionUpdate::CurrentModeUpdate(update)]).await;
}

async fn end_wider_work(session: &Session, access: &Access) -> Result<()> {
    let roots = &session.setup.roots;
    if !session.narrowing.has_wider_work(access, roots) {
        return Ok(());
    }
    session.control().expect_stop(StopCause::AccessNarrowed);
    let was_busy = lock(&session.watcher.updates).is_busy();
    let tell = async {
        if was_busy {
            let notice = Notice::info("You have narrowed the access, so Codex and its commands were stopped", None);
            session.watcher.show(|updates| updates.tell_of_mode(notice)).await;
        }
    };
    let clean_up = async {
        let control = session.control();
        control.stop_everything(StopCause::AccessNarrowed).await?;
        // Codex forgets what was allowed for the session only when it loads the thread anew.
        // The next prompt opens it again.
        if session.watcher.has_session_approval.swap(false, Relaxed) {
            control.close(StopCause::AccessNarrowed).await;
        }
        Ok(())
    };
    let (ended, ()) = tokio::join!(biased; session.narrowing.end_wider_work(access, roots, clean_up), tell);
    ended
}
