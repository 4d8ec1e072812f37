//! What a thread's owner tells its observer.

use std::time::Instant;

use dexly_schema::codex::{
    AgentNotification, McpServerStartupState, RateLimitSnapshot, ThreadGoal, ThreadItem, ThreadTokenUsage, TurnPlanStep,
};
use dexly_schema::extensions::StopCause;
use tokio::sync::oneshot;

use super::{
    approval::{Approval, Decision},
    form::{Form, Reply},
    notice::Notice,
    overwrites::Overwritten,
};

/// What a newer Codex adds is left out, or arrives as an `Unrecognized` item.
#[derive(Debug)]
pub enum Event {
    Text {
        item_id: String,
        delta: String,
    },
    Reasoning {
        item_id: String,
        delta: String,
    },
    Output {
        item_id: String,
        delta: String,
    },
    Progress {
        item_id: String,
        message: String,
    },
    Started(ThreadItem),
    Completed(ThreadItem),
    /// Comes just before the start of a change of files.
    Overwrites {
        item_id: String,
        files: Vec<Overwritten>,
    },
    /// Comes just before the end of a change of files that has failed.
    PatchFailed {
        item_id: String,
        reason: String,
    },
    /// An item or a sub-agent's turn has ended before it was done. `output` is a command's, where Codex has reported it.
    Stopped {
        id: String,
        cause: StopCause,
        output: Option<String>,
    },
    /// Codex has taken up a review, a compaction or a goal.
    CommandAccepted,
    /// An item that may have been part of the answer could not be read.
    Unreadable,
    /// `id` is of the sub-agent's turn.
    SubAgentStarted {
        id: String,
    },
    SubAgentEnded {
        id: String,
        has_succeeded: bool,
        last_words: String,
    },
    Plan(Vec<TurnPlanStep>),
    Usage(ThreadTokenUsage),
    /// The model is being asked again. A message that had begun is void.
    Retrying(Notice),
    Notice(Notice),
    Limits(RateLimitSnapshot),
    /// The goal's status or objective has changed.
    Goal(ThreadGoal),
    Title(String),
    SkillsChanged,
    /// The time that the observer has asked for has come.
    Tick,
}

#[derive(Clone, Copy, Default)]
pub struct Source<'a> {
    /// A turn of the thread itself.
    pub turn_id: Option<&'a str>,
    /// The label of the sub-agent that it comes from.
    pub sub_agent: Option<&'a str>,
}

/// Ends when Codex no longer waits for the answer.
pub type Withdrawal = oneshot::Receiver<()>;

/// Nothing here may wait for Codex, whose messages wait for the observer.
pub trait Observer: Send + Sync + 'static {
    fn event(&self, source: Source<'_>, event: Event) -> impl Future<Output = ()> + Send;
    fn approve(&self, approval: Approval, withdrawal: Withdrawal) -> impl Future<Output = Decision> + Send;
    fn ask(&self, form: Form, withdrawal: Withdrawal) -> impl Future<Output = Reply> + Send;

    /// The user's answer to an aside is about to join the turn. Returns the id to send it with, or `None` if it is too late.
    fn expect_answer(&self, _text: &str) -> Option<String> {
        None
    }

    fn next_tick(&self) -> Option<Instant> {
        None
    }
}

impl Event {
    /// For the notifications that need no memory of earlier ones.
    pub(super) fn of(notification: AgentNotification) -> Option<Self> {
        use AgentNotification as Notification;
        let warning = |title, detail| Self::Notice(Notice::warning(title, detail));
        Some(match notification {
            Notification::ItemAgentMessageDelta(piece) => Self::Text { item_id: piece.item_id, delta: piece.delta },
            Notification::ItemPlanDelta(piece) => Self::Text { item_id: piece.item_id, delta: piece.delta },
            Notification::ItemReasoningTextDelta(piece) => {
                Self::Reasoning { item_id: piece.item_id, delta: piece.delta }
            }
            Notification::ItemReasoningSummaryTextDelta(piece) => {
                Self::Reasoning { item_id: piece.item_id, delta: piece.delta }
            }
            Notification::ItemReasoningSummaryPartAdded(part) if part.summary_index != 0 => {
                Self::Reasoning { item_id: part.item_id, delta: "\n\n".to_owned() }
            }
            Notification::ItemCommandExecutionOutputDelta(piece) => {
                Self::Output { item_id: piece.item_id, delta: piece.delta }
            }
            Notification::ItemMcpToolCallProgress(report) => {
                Self::Progress { item_id: report.item_id, message: report.message }
            }
            Notification::ItemStarted(started) => Self::Started(started.item),
            Notification::ItemCompleted(completed) => Self::Completed(completed.item),
            Notification::TurnPlanUpdated(updated) => Self::Plan(updated.plan),
            Notification::ThreadTokenUsageUpdated(updated) => Self::Usage(updated.token_usage),
            Notification::AccountRateLimitsUpdated(updated) => Self::Limits(updated.rate_limits),
            Notification::ThreadNameUpdated(updated) => Self::Title(updated.thread_name?),
            Notification::SkillsChanged(_) => Self::SkillsChanged,
            // One that is not retried comes again with the turn's end.
            Notification::Error(report) if report.will_retry => {
                Self::Retrying(Notice::warning(report.error.message, report.error.additional_details))
            }
            Notification::Warning(report) => warning(report.message, None),
            Notification::GuardianWarning(report) => warning(report.message, None),
            Notification::ConfigWarning(report) => warning(report.summary, report.details.or(report.path)),
            // It is about our own request for a history, and the user can do nothing about it.
            Notification::DeprecationNotice(report) if report.summary.starts_with("Full-history hydration") => {
                return None;
            }
            Notification::DeprecationNotice(report) => warning(report.summary, report.details),
            Notification::ModelRerouted(change) => {
                warning(format!("{} answers in place of {}", change.to_model, change.from_model), None)
            }
            Notification::McpServerStartupStatusUpdated(server) if server.status == McpServerStartupState::Failed => {
                warning(format!("The MCP server {} did not start", server.name), server.error)
            }
            _ => return None,
        })
    }

    /// For a sub-agent's event. Its tool calls and warnings are passed on, while its messages are for its parent.
    pub(super) fn concerns_the_user(&self) -> bool {
        use ThreadItem::{AgentMessage, Plan, Reasoning, UserMessage};
        match self {
            Self::Started(item) | Self::Completed(item) => {
                !matches!(item, AgentMessage { .. } | Plan { .. } | Reasoning { .. } | UserMessage { .. })
            }
            other => matches!(other, Self::Output { .. } | Self::Progress { .. } | Self::Retrying(_) | Self::Notice(_)),
        }
    }
}
