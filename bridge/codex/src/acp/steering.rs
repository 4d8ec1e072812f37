//! A message for the turn that runs.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail, ensure};
use dexly_base::process::lock;
use dexly_schema::{
    Meta,
    extensions::{IdleBehavior, SteerOutcome, SteerRequest, SteerResponse, SteeringOptions},
};
use tokio::time;

use super::{agent::Agent, client::invalid, deliveries::Message, session::Session, translate::slash::Action};
use crate::app_server::{Refused, UserMessage};

/// How often a steering message checks whether its turn has started.
const POLL: Duration = Duration::from_millis(20);

impl Agent {
    pub async fn steer(&self, request: SteerRequest) -> Result<SteerResponse> {
        let session = self.session(&request.session_id)?;
        let message = Message::of_request(&request.prompt, &request.meta);
        let idle_behavior = SteeringOptions::read(&request.meta).and_then(|options| options.idle_behavior);
        let (action, left_out) = self.read_message(&session, &message, request.prompt).await?;
        let outcome = match action {
            Action::Say(content) => self.add_to_turn(&session, &message, content).await,
            Action::Report(_) if self.open_prompts(&session.id) == 0 => Err(anyhow!("No turn is running.")),
            Action::Report(report) => self.report(&session, &message, report).await,
            Action::Run(_) => Err(anyhow!("This command needs a turn of its own.")),
        };
        if let Err(error) = outcome {
            session.watcher.refuse(&message).await;
            if idle_behavior == Some(IdleBehavior::PromptRequired) {
                return Ok(SteerResponse { outcome: SteerOutcome::PromptRequired });
            }
            return Err(invalid(format!("The message was not sent; send it as a prompt. {error:#}")));
        }
        for notice in left_out {
            session.watcher.tell(notice).await;
        }
        Ok(SteerResponse { outcome: SteerOutcome::Injected })
    }

    /// Fails only if the model will never get the message.
    async fn add_to_turn(&self, session: &Session, message: &Arc<Message>, content: UserMessage) -> Result<()> {
        let deadline = time::Instant::now() + self.codex.limits.confirmation;
        while self.open_prompts(&session.id) > 0 && !session.control().is_running() && time::Instant::now() < deadline {
            time::sleep(POLL).await;
        }
        let control = session.control();
        ensure!(!control.is_reviewing(), "A review takes no messages while it runs.");
        // With no wait between these two, the prompt that settles the message is the one whose turn it is for.
        let Some(turn_id) = control.running_turn_id() else { bail!("No turn is running.") };
        ensure!(lock(&session.watcher.sent).add_steering(message), "No turn is running.");

        match control.steer(turn_id, content).await {
            Err(error) if error.is::<Refused>() => return Err(error),
            // Codex may have taken it all the same, which shows as the prompt ends.
            Err(_) => message.ended().await,
            Ok(()) => {}
        }
        ensure!(!message.was_given_back(), "The turn has ended.");
        Ok(())
    }
}
