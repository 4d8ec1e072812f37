//! What the client has said that it can show.

use dexly_schema::{
    Meta,
    acp::ClientCapabilities,
    extensions::{ClientFacts, TakesTerminalOutput},
};

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub shows_notices: bool,
    pub shows_forms: bool,
    pub opens_links: bool,
    /// Zed's convention for a command's output, in `_meta`.
    pub takes_terminal_output: bool,
    pub signs_in_by_terminal: bool,
    /// It wants each of its own messages back, once Codex has taken that into the thread.
    pub wants_receipts: bool,
}

impl Abilities {
    pub fn of(client: &ClientCapabilities) -> Self {
        let elicitation = client.elicitation.as_ref();
        Self {
            shows_notices: client.session.as_ref().is_some_and(|session| session.notices.is_some()),
            shows_forms: elicitation.is_some_and(|modes| modes.form.is_some()),
            opens_links: elicitation.is_some_and(|modes| modes.url.is_some()),
            takes_terminal_output: TakesTerminalOutput::read(&client.meta) == Some(TakesTerminalOutput(true)),
            signs_in_by_terminal: client.auth.terminal,
            wants_receipts: ClientFacts::read(&client.meta).is_some_and(|facts| facts.receipts == Some(true)),
        }
    }
}
