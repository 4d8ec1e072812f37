//! The ways to sign in that a client is offered.

use dexly_schema::acp::{AuthMethod, TerminalType};

use super::abilities::Abilities;
use crate::app_server::Login;

pub const BROWSER: &str = "codex-login";
pub const API_KEY: &str = "api-key";

pub fn methods(abilities: Abilities, login: Login) -> Vec<AuthMethod> {
    let ours = |id: &str, name: &str, description: &str| AuthMethod::Agent {
        id: id.to_owned().into(),
        name: name.into(),
        description: Some(description.into()),
        meta: None,
    };
    let mut methods = vec![ours(BROWSER, "Sign in with ChatGPT", "Codex's own sign-in, in your browser.")];
    if abilities.signs_in_by_terminal {
        methods.push(AuthMethod::Terminal {
            id: "terminal".to_owned().into(),
            name: "Sign in in a terminal".into(),
            description: Some("Runs `codex login`.".into()),
            args: vec!["--login".into()],
            env: Default::default(),
            meta: None,
            type_: TerminalType::Terminal,
        });
    }
    if login == Login::Any {
        let description = "Codex stores the key from CODEX_API_KEY or OPENAI_API_KEY. It is billed by use.";
        methods.push(ours(API_KEY, "Use an API key", description));
    }
    methods
}
