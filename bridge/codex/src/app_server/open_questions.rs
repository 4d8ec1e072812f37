//! The questions of a thread that wait for the user. Each waits on a task of its own, so that the owner never does.

use std::{collections::HashMap, sync::Arc};

use dexly_base::wire::rpc;
use dexly_schema::codex::{ServerRequestResolvedNotification, UserInput};
use tokio::sync::oneshot;

use super::{
    control::Control,
    event::{Event, Observer, Source},
    form::{Aside, Form},
    notice::Notice,
    question::Question,
    turn::UserMessage,
};

/// Dropping it withdraws its question.
type Withdraw = oneshot::Sender<()>;

#[derive(Default)]
pub struct OpenQuestions {
    /// Those that Codex waits for, by the id of its request.
    requests: HashMap<String, Withdraw>,
    /// Those that Codex does not wait for. They end with the turn.
    asides: Vec<Withdraw>,
}

impl OpenQuestions {
    pub fn ask(&mut self, question: Question, control: &Control, observer: Arc<impl Observer>) {
        let (withdraw, withdrawal) = oneshot::channel();
        self.requests.retain(|_, withdraw| !withdraw.is_closed());
        self.requests.insert(rpc::text(&question.id), withdraw);
        let tools = control.host_tools.clone();
        tokio::spawn(async move { question.put_to(&*observer, tools, withdrawal).await });
    }

    /// The answer joins the running turn.
    pub fn ask_aside(&mut self, asides: Vec<Aside>, control: Control, observer: Arc<impl Observer>) {
        if asides.is_empty() {
            return;
        }
        let questions: Vec<_> =
            asides.into_iter().zip(1..).map(|(aside, number)| aside.into_question(number)).collect();
        let (withdraw, withdrawal) = oneshot::channel();
        self.asides.push(withdraw);
        tokio::spawn(async move {
            let form = Form { is_aside: true, ..Form::of_questions(&questions) };
            let text = observer.ask(form, withdrawal).await.as_message(&questions);
            if text.is_empty() {
                return;
            }
            if let Some(turn_id) = control.running_turn_id()
                && let Some(id) = observer.expect_answer(&text)
            {
                // Unless Codex reports it, the observer gives it back as the prompt ends.
                let _ =
                    control.steer(turn_id, UserMessage { input: vec![UserInput::Text { text }], id: Some(id) }).await;
            } else {
                let notice = Notice::warning("Your answer came too late. Send it as a prompt", Some(text));
                observer.event(Source::default(), Event::Notice(notice)).await;
            }
        });
    }

    pub fn withdraw(&mut self, resolved: &ServerRequestResolvedNotification) {
        self.requests.remove(&rpc::text(&resolved.request_id));
    }

    pub fn withdraw_asides(&mut self) {
        self.asides.clear();
    }

    pub fn withdraw_all(&mut self) {
        self.requests.clear();
        self.asides.clear();
    }
}
