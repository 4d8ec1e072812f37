//! Stops Codex, and tells a client that still reads how its messages and commands have ended.

use std::time::Duration;

use dexly_base::process::lock;
use dexly_schema::extensions::StopCause;
use tokio::time;

use super::agent::Agent;

/// For the last updates and answers to be written. A client that does not read must not hold up the exit.
const LAST_WORDS_LIMIT: Duration = Duration::from_millis(150);
const POLL: Duration = Duration::from_millis(2);

impl Agent {
    pub async fn quit(&self) {
        let sessions: Vec<_> = lock(&self.sessions).values().cloned().collect();
        for session in &sessions {
            session.control().expect_stop(StopCause::Quit);
            // Otherwise one that waits would start another Codex.
            self.cancel_prompts(&session.id);
        }
        self.codex.stop().await;
        let written = async {
            while self.has_open_prompt() || sessions.iter().any(|session| !session.control().is_closed()) {
                time::sleep(POLL).await;
            }
            self.client.stdio.flush().await;
        };
        let _ = time::timeout(LAST_WORDS_LIMIT, written).await;
    }
}
