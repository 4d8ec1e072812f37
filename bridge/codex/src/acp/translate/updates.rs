//! A thread's events as ACP session updates.

use std::{mem, time::Instant};

use dexly_schema::{
    Meta,
    acp::{
        ContentBlock, ImageContent, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionInfoUpdate,
        SessionUpdate, TextContent, ToolCall, ToolCallStatus, UsageUpdate,
    },
    codex::{
        RateLimitSnapshot, ThreadGoalStatus, ThreadItem, ThreadTokenUsage, TurnPlanStep, TurnPlanStepStatus, UserInput,
    },
    extensions::{TurnFacts, UsageFacts},
};
use serde_json::{Map, Value};

use super::{
    abilities::Abilities,
    calls::Calls,
    messages::{self, Messages},
    notices, reports,
};
use crate::app_server::{Event, Notice, RecentNotices, Source};

#[derive(Default)]
pub struct Updates {
    abilities: Abilities,
    messages: Messages,
    thoughts: Messages,
    calls: Calls,
    recent_notices: RecentNotices,
    /// Notices that go as text wait for a prompt, outside which a client may show none.
    held: Vec<Notice>,
    /// The last notice about the mode. While it is held, a new choice makes it untrue.
    mode_notice: Option<Notice>,
    is_prompting: bool,
    /// Kept until the model answers again, so that a repeat of it is left out.
    last_retry: Option<Notice>,
    /// A command is pausing the goal, and gives its own report.
    pub expects_goal_pause: bool,
    salt: String,
    own_ids: u64,
    title: Option<String>,
    plan: Option<String>,
    pub usage: Option<ThreadTokenUsage>,
    pub limits: Option<RateLimitSnapshot>,
}

impl Updates {
    /// `salt` keeps our ids apart from those of the session's earlier openings.
    pub fn new(abilities: Abilities, cwd: &str, salt: &str) -> Self {
        let calls = Calls::new(cwd, abilities.takes_terminal_output);
        Self { abilities, calls, salt: salt.to_owned(), ..Self::default() }
    }

    pub fn begin_prompt(&mut self) -> Vec<SessionUpdate> {
        self.messages = Messages::default();
        self.thoughts = Messages::default();
        self.last_retry = None;
        self.plan = None;
        self.is_prompting = true;
        mem::take(&mut self.held).into_iter().flat_map(|notice| self.tell(notice)).collect()
    }

    pub fn end_prompt(&mut self) {
        self.is_prompting = false;
    }

    pub fn translate(&mut self, source: Source<'_>, event: Event, now: Instant) -> Vec<SessionUpdate> {
        if matches!(event, Event::Text { .. } | Event::Reasoning { .. } | Event::Started(_)) {
            self.last_retry = None;
        }
        let update = match event {
            Event::Text { item_id, delta } => {
                Some(SessionUpdate::AgentMessageChunk(self.messages.delta(item_id, delta)))
            }
            Event::Reasoning { item_id, delta } => {
                Some(SessionUpdate::AgentThoughtChunk(self.thoughts.delta(item_id, delta)))
            }
            Event::Output { item_id, delta } => self.calls.output(&item_id, &delta, now),
            Event::Progress { item_id, message } => self.calls.progress(&item_id, message),
            Event::Started(item) => self.calls.start(item, source.sub_agent),
            Event::Completed(item) => return self.complete(item, source.sub_agent),
            Event::Overwrites { item_id, files } => {
                self.calls.expect_overwrites(item_id, files);
                None
            }
            Event::PatchFailed { item_id, reason } => {
                self.calls.expect_failure(&item_id, reason);
                None
            }
            Event::Stopped { id, cause, output } => return self.calls.stop(&id, cause, output),
            Event::Tick => return self.calls.take_due(now),
            Event::SubAgentStarted { id } => self.calls.start_sub_agent(id, source.sub_agent.unwrap_or_default()),
            Event::SubAgentEnded { id, has_succeeded, last_words } => {
                let status = if has_succeeded { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
                return self.calls.end(&id, status, last_words);
            }
            Event::Plan(steps) => Some(SessionUpdate::Plan(Plan::new(steps.into_iter().map(plan_entry).collect()))),
            Event::Usage(usage) => usage_update(self.usage.insert(usage)),
            Event::Title(title) => return self.set_title(title),
            Event::Retrying(notice) => return self.retry(notice, source),
            Event::Notice(notice) => return self.tell_once(notice),
            Event::SkillsChanged | Event::CommandAccepted => None,
            Event::Limits(limits) => {
                let notices = notices::of_limits(&limits, &mut self.recent_notices);
                // The report has no windows after a model call whose answer lacked the headers.
                if limits.primary.is_some() {
                    self.limits = Some(limits);
                }
                return notices.into_iter().flat_map(|notice| self.tell(notice)).collect();
            }
            Event::Goal(goal) => {
                if mem::take(&mut self.expects_goal_pause) && goal.status == ThreadGoalStatus::Paused {
                    return Vec::new();
                }
                return self.tell(Notice::info(reports::goal(Some(&goal)), None));
            }
            Event::Unreadable => {
                return self
                    .tell(Notice::warning("A part of Codex's answer cannot be read. Run `dexly upgrade`", None));
            }
        };
        Vec::from_iter(update)
    }

    pub fn next_tick(&self) -> Option<Instant> {
        self.calls.next_due()
    }

    pub fn tell(&mut self, notice: Notice) -> Vec<SessionUpdate> {
        if self.abilities.shows_notices {
            return Vec::from_iter(notices::update(notice));
        }
        if !self.is_prompting {
            self.held.retain(|held| *held != notice);
            self.held.push(notice);
            return Vec::new();
        }
        let id = self.own_id("notice");
        vec![SessionUpdate::AgentMessageChunk(self.messages.chunk(id, notices::markdown(&notice)))]
    }

    pub fn tell_once(&mut self, notice: Notice) -> Vec<SessionUpdate> {
        if self.recent_notices.is_news(notice.line()) { self.tell(notice) } else { Vec::new() }
    }

    pub fn tell_of_mode(&mut self, notice: Notice) -> Vec<SessionUpdate> {
        self.mode_notice = Some(notice.clone());
        self.tell(notice)
    }

    pub fn withdraw_mode_notice(&mut self) {
        let outdated = self.mode_notice.take();
        self.held.retain(|held| Some(held) != outdated.as_ref());
    }

    /// Whether the client has been shown something that still runs.
    pub fn is_busy(&self) -> bool {
        self.is_prompting || self.calls.has_open_call()
    }

    /// A message of ours, as Markdown.
    pub fn say(&mut self, text: String) -> Vec<SessionUpdate> {
        let id = self.own_id("report");
        vec![SessionUpdate::AgentMessageChunk(self.messages.chunk(id, text))]
    }

    /// An id for a message or a tool call that is not Codex's.
    pub fn own_id(&mut self, kind: &str) -> String {
        self.own_ids += 1;
        format!("{kind}-{}{}", self.salt, self.own_ids)
    }

    pub fn set_title(&mut self, title: String) -> Vec<SessionUpdate> {
        if self.title.as_ref() == Some(&title) {
            return Vec::new();
        }
        self.title = Some(title.clone());
        vec![SessionUpdate::SessionInfoUpdate(SessionInfoUpdate { title: Some(title), ..Default::default() })]
    }

    /// Sets the title only if the session has none.
    pub fn suggest_title(&mut self, title: Option<String>) -> Vec<SessionUpdate> {
        match title {
            Some(title) if self.title.is_none() => self.set_title(title),
            _ => Vec::new(),
        }
    }

    /// A running tool call, as it was announced.
    pub fn open_call(&self, id: &str) -> Option<ToolCall> {
        self.calls.get(id).cloned()
    }

    /// The plan that this prompt has finished in plan mode.
    pub fn take_plan(&mut self) -> Option<String> {
        self.plan.take()
    }

    fn retry(&mut self, notice: Notice, source: Source<'_>) -> Vec<SessionUpdate> {
        let cut = if source.sub_agent.is_none() { self.messages.cut() } else { None };
        let mut updates = Vec::from_iter(cut.map(SessionUpdate::AgentMessageChunk));
        if self.last_retry.as_ref() != Some(&notice) {
            self.last_retry = Some(notice.clone());
            updates.extend(self.tell(notice));
        }
        updates
    }

    pub fn complete(&mut self, item: ThreadItem, sub_agent: Option<&str>) -> Vec<SessionUpdate> {
        if let ThreadItem::Plan { text, .. } = &item {
            self.plan = Some(text.clone());
        }
        Vec::from_iter(match item {
            ThreadItem::AgentMessage { id, text, .. } | ThreadItem::Plan { id, text } => {
                self.messages.complete(id, text).map(SessionUpdate::AgentMessageChunk)
            }
            ThreadItem::Reasoning { id, summary, content } => {
                let text = if summary.is_empty() { content } else { summary }.join("\n\n");
                self.thoughts.complete(id, text).map(SessionUpdate::AgentThoughtChunk)
            }
            ThreadItem::UserMessage { id, content, .. } if self.abilities.wants_receipts => {
                let blocks = content.into_iter().filter_map(user_block);
                return blocks
                    .map(|block| SessionUpdate::UserMessageChunk(messages::chunk(id.clone(), block)))
                    .collect();
            }
            item => return self.calls.complete(item, sub_agent),
        })
    }
}

/// The `_meta` of an update.
pub fn turn_meta(turn_id: Option<&str>) -> Option<Map<String, Value>> {
    TurnFacts { turn_id: Some(turn_id?.to_owned()) }.to_meta()
}

fn user_block(input: UserInput) -> Option<ContentBlock> {
    match input {
        UserInput::Text { text, .. } => Some(ContentBlock::Text(TextContent::new(text))),
        UserInput::Image { url, .. } => {
            let (mime_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
            Some(ContentBlock::Image(ImageContent::new(data.to_owned(), mime_type.to_owned())))
        }
        _ => None,
    }
}

fn usage_update(usage: &ThreadTokenUsage) -> Option<SessionUpdate> {
    let size = usage.model_context_window?.try_into().ok()?;
    let used = usage.last.total_tokens.try_into().ok()?;
    let meta = UsageFacts { tokens: usage.last.clone() }.to_meta();
    Some(SessionUpdate::UsageUpdate(UsageUpdate { meta, ..UsageUpdate::new(size, used) }))
}

fn plan_entry(TurnPlanStep { status, step }: TurnPlanStep) -> PlanEntry {
    let status = match status {
        TurnPlanStepStatus::Completed => PlanEntryStatus::Completed,
        TurnPlanStepStatus::InProgress => PlanEntryStatus::InProgress,
        _ => PlanEntryStatus::Pending,
    };
    PlanEntry::new(step, PlanEntryPriority::Medium, status)
}
