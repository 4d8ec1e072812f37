//! Every rule, with its severity and its source. Users' `--allow` options hold these names, so none may change.

use std::fmt;

use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::schemas::Protocol;

const ACP: &str = "https://agentclientprotocol.com/protocol/v1/";
/// At a commit, since the page is often rewritten.
const CODEX: &str =
    "https://github.com/openai/codex/blob/001667bd6b346c2fd36c31925ded2070994b3a35/codex-rs/app-server/README.md#";
const JSON_RPC: &str = "https://www.jsonrpc.org/specification#";
const BRIDGE: &str = "docs/protocol.md";
const EXTENSIONS: &str = "docs/acp.md#extensions";

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// Params and results fit the schema of their method
    Schema,
    /// Each message is a well-formed request, notification or response
    JsonRpc,
    /// The stream carries nothing but messages
    OnlyMessages,
    /// A method comes from the side that may send it
    WrongSender,
    /// Every request is answered
    Unanswered,
    /// Every response answers an open request
    UnexpectedResponse,
    /// No two open requests of one side share an id
    DuplicateId,
    /// The schema has the method
    UnknownMethod,
    /// The schema has the field
    UnknownField,
    /// A log has no other text between its messages
    StrayOutput,
    /// A bare log shows which request each response answers
    AmbiguousSender,
    /// `initialize` comes before all else
    InitializeFirst,

    /// File paths are absolute
    AbsolutePath,
    /// Only capabilities that the other side advertised are used
    NotAdvertised,
    /// A session is created, loaded or resumed before it is used
    UnknownSession,
    /// Each new session has an id of its own
    DuplicateSession,
    /// A tool call is announced before it is updated
    UnknownToolCall,
    /// The chosen permission option was offered
    PermissionOption,
    /// `authenticate` names an offered method that is not for a terminal
    AuthMethod,
    /// The chosen mode was offered
    SessionMode,
    /// The chosen config option and value were offered
    ConfigOption,
    /// A list's cursor is one that the agent gave
    ListCursor,
    /// After a cancel, waiting permission requests get the outcome `cancelled`
    CancelledPermission,
    /// A cancelled turn ends with the stop reason `cancelled`
    CancelledTurn,
    /// A cancelled turn sends its last updates before it ends
    UpdateAfterCancel,
    /// `session/resume` replays no history
    ReplayOnResume,
    /// A terminal is used only between its creation and its release
    UnknownTerminal,
    /// Every terminal is released
    TerminalRelease,
    /// The id of a URL elicitation is unique, and a completion names one
    ElicitationId,
    /// What Dexly adds to ACP, in `_meta`, its own requests and an error's data, fits its schema
    Extension,

    /// The client acknowledges the handshake with `initialized`
    Initialized,
    /// A connection is initialized once
    InitializeOnce,
    /// A thread is started, resumed or forked before a turn uses it
    UnknownThread,
    /// A turn starts once, and before it completes
    TurnOrder,
    /// An item starts before its deltas and its completion
    ItemOrder,

    /// No frame from the host is larger than the browser accepts
    FrameSize,
    /// Fragments come in order and join to a message that needed them
    Fragments,
    /// The host passes each message on unchanged
    Unchanged,

    /// The agent answers `initialize`, in ACP with version 1
    Handshake,
    /// Asked for a version that it lacks, the agent answers with its own latest
    ProtocolVersion,
    /// A request of an unknown method gets an error
    MethodNotFound,
    /// An unknown notification is ignored
    IgnoreNotification,
    /// A request with wrong params gets an error
    InvalidParams,
    /// Those errors have the codes -32601 and -32602
    ErrorCode,
    /// The agent creates sessions
    NewSession,
    /// A cancel with no turn running does no harm
    IdleCancel,
    /// The session methods that the agent advertises exist
    AdvertisedMethod,
    /// A folder with no sessions lists none
    EmptyList,
    /// A prompt ends with a stop reason
    PromptTurn,
    /// A prompt for an unknown session gets an error
    RefuseUnknownSession,
    /// `session/load` replays the conversation before it answers
    LoadReplay,
    /// A request before `initialize` gets an error
    RefuseUninitialized,
    /// A second `initialize` gets an error
    RefuseSecondInitialize,
    /// A resume of an unknown thread gets an error
    RefuseUnknownThread,
    /// The agent starts a thread, with the read-only sandbox that was asked for
    NewThread,
    /// A turn ends with the status `completed`
    CompletedTurn,
    /// An interrupted turn ends with the status `interrupted`
    InterruptedTurn,
    /// A new process resumes a thread with its turns
    ResumeThread,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Violation,
    /// Fails only under `--strict`.
    Notice,
}

/// Which findings fail a run.
#[derive(Args, Clone, Default)]
pub struct Policy {
    /// Fail on notices too, such as unknown methods and fields
    #[arg(long)]
    pub strict: bool,
    /// Accept the findings of this rule; repeat for more. The `rules` command lists them
    #[arg(long, value_name = "RULE", value_delimiter = ',', hide_possible_values = true)]
    pub allow: Vec<Rule>,
}

impl Policy {
    pub fn fails_on(&self, rule: Rule) -> bool {
        !self.allow.contains(&rule) && (self.strict || rule.severity() == Severity::Violation)
    }
}

impl Rule {
    pub fn severity(self) -> Severity {
        match self {
            Self::UnknownMethod
            | Self::UnknownField
            | Self::StrayOutput
            | Self::AmbiguousSender
            // The log may have ended first.
            | Self::TerminalRelease
            // No MUST says these.
            | Self::ErrorCode
            | Self::RefuseUnknownSession => Severity::Notice,
            _ => Severity::Violation,
        }
    }

    pub fn summary(self) -> String {
        self.to_possible_value().and_then(|value| Some(value.get_help()?.to_string())).unwrap_or_default()
    }

    /// Where the rule is stated for this protocol.
    pub fn source(self, protocol: Protocol) -> String {
        let (site, page) = match (self, protocol) {
            (Self::FrameSize | Self::Fragments | Self::Unchanged, _) | (_, Protocol::Bridge) => (BRIDGE, ""),
            (Self::JsonRpc | Self::DuplicateId, _) => (JSON_RPC, "request_object"),
            (Self::Unanswered | Self::UnexpectedResponse | Self::AmbiguousSender, _) => (JSON_RPC, "response_object"),
            (Self::InvalidParams | Self::ErrorCode, _) => (JSON_RPC, "error_object"),

            (Self::MethodNotFound, Protocol::Codex) => (JSON_RPC, "error_object"),
            (Self::IgnoreNotification, Protocol::Codex) => (JSON_RPC, "notification"),
            (Self::InitializeFirst | Self::Handshake, Protocol::Codex)
            | (
                Self::Initialized | Self::InitializeOnce | Self::RefuseUninitialized | Self::RefuseSecondInitialize,
                _,
            ) => (CODEX, "initialization"),
            (Self::UnknownThread | Self::RefuseUnknownThread | Self::NewThread | Self::ResumeThread, _)
            | (Self::CompletedTurn | Self::InterruptedTurn, _) => (CODEX, "lifecycle-overview"),
            (Self::TurnOrder | Self::ItemOrder, _) => (CODEX, "events"),
            (Self::OnlyMessages | Self::StrayOutput, Protocol::Codex) => (CODEX, "protocol"),
            (_, Protocol::Codex) => (CODEX, "message-schema"),

            (Self::Schema | Self::WrongSender, _) => (ACP, "schema"),
            (Self::OnlyMessages | Self::StrayOutput, _) => (ACP, "transports#stdio"),
            (Self::UnknownMethod, _) => (ACP, "extensibility#extension-methods"),
            (Self::UnknownField, _) => (ACP, "extensibility#the-_meta-field"),
            (Self::MethodNotFound, _) => (ACP, "extensibility#custom-requests"),
            (Self::IgnoreNotification, _) => (ACP, "extensibility#custom-notifications"),
            (Self::InitializeFirst | Self::Handshake, _) => (ACP, "initialization"),
            (Self::ProtocolVersion, _) => (ACP, "initialization#version-negotiation"),
            (Self::NotAdvertised | Self::AdvertisedMethod, _) => (ACP, "initialization#capabilities"),
            (Self::AbsolutePath, _) => (ACP, "overview#argument-requirements"),
            (Self::UnknownSession | Self::RefuseUnknownSession, _) => (ACP, "session-setup#session-id"),
            (Self::DuplicateSession | Self::NewSession, _) => (ACP, "session-setup#creating-a-session"),
            (Self::LoadReplay, _) => (ACP, "session-setup#loading-a-session"),
            (Self::ReplayOnResume, _) => (ACP, "session-setup#resuming-a-session"),
            (Self::UnknownToolCall, _) => (ACP, "tool-calls#updating"),
            (Self::PermissionOption, _) => (ACP, "tool-calls#requesting-permission"),
            (Self::AuthMethod, _) => (ACP, "authentication#protocol-driven-authentication"),
            (Self::SessionMode, _) => (ACP, "session-modes#from-the-client"),
            (Self::ConfigOption, _) => (ACP, "session-config-options#from-the-client"),
            (Self::ListCursor, _) => (ACP, "session-list#pagination"),
            (Self::EmptyList, _) => (ACP, "session-list#listing-sessions"),
            (Self::PromptTurn, _) => (ACP, "prompt-turn#4-check-for-completion"),
            (Self::CancelledPermission | Self::CancelledTurn | Self::UpdateAfterCancel | Self::IdleCancel, _) => {
                (ACP, "prompt-turn#cancellation")
            }
            (Self::UnknownTerminal | Self::TerminalRelease, _) => (ACP, "terminals#releasing-terminals"),
            (Self::ElicitationId, _) => (ACP, "elicitation#url-completion"),
            (Self::Extension, _) => (EXTENSIONS, ""),
        };
        [site, page].concat()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| out.pad(value.get_name()))
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(if *self == Self::Violation { "violation" } else { "notice" })
    }
}

/// For the `rules` command.
pub fn list() -> String {
    let entries = Rule::value_variants()
        .iter()
        .map(|rule| format!("{rule} ({}): {}\n    {}\n", rule.severity(), rule.summary(), rule.source(Protocol::Acp)));
    entries.collect()
}
