//! What a thread is doing, and each way in which that changes. Pure.
//!
//! Codex's answers and its notifications reach us on different tasks, so they may be noted in either order.

use dexly_schema::{
    codex::{ThreadSettings, Turn, TurnStatus},
    extensions::StopCause,
};

use super::{access::Access, access_check::AccessCheck, goal::Goal};

const UNREADABLE_END: &str = "a turn's end was too large or could not be read; ask for less output";

#[derive(Default)]
pub struct Activity {
    turn: TurnState,
    work: WorkState,
    goal: Goal,
    access: AccessCheck,
    /// Why a review could not start. Codex 0.147.0 reports that again as the failure of the next turn.
    stale_error: Option<String>,
}

/// An `id` is the one that stops or steers the turn. A review ends under another.
#[derive(Debug, Default, PartialEq)]
enum TurnState {
    #[default]
    Idle,
    /// We have asked for a turn, and Codex has not named it yet.
    Requested,
    /// The turn that we asked for.
    Running { id: String },
    /// A turn that Codex has started by itself, as it does for a goal.
    RunningUnasked { id: String },
    /// The thread was closed, or Codex has ended. No state follows.
    Closed,
}

/// The latest piece of work that we have begun. It may take several turns.
#[derive(Default)]
struct WorkState {
    number: u64,
    /// Codex has stored its prompt.
    is_input_stored: bool,
    /// From a stop until the next work, no sub-agent may start a turn.
    stop_cause: Option<StopCause>,
    /// The user has chosen other settings since its own were fixed.
    is_outdated: bool,
    /// The last turn to end, until it is taken.
    ended_turn: Option<Turn>,
    /// Ends the work, whatever Codex says of it.
    failure: Option<String>,
    review: ReviewState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ReviewState {
    /// The work is no review.
    #[default]
    None,
    /// Codex answers the request before it knows whether the review can start.
    Requested,
    Running,
    /// It ends like one that has succeeded.
    Failed,
}

/// What has become of the work since the last look.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Failed(String),
    TurnEnded(Turn),
    Closed,
    NoTurn,
}

/// Whether what Codex has just reported may go on.
#[derive(Debug, PartialEq)]
#[must_use]
pub enum Verdict {
    GoOn,
    Stop,
}

/// The transitions.
impl Activity {
    /// The settings of the next work are fixed. With `may_continue`, Codex may follow it with turns of its own.
    pub fn expect_work(&mut self, may_continue: bool) {
        self.goal.allow_turns(may_continue);
        self.work.is_outdated = false;
    }

    pub fn begin_work(&mut self) {
        self.work = WorkState {
            number: self.work.number + 1,
            // The user may have chosen again since `expect_work`.
            is_outdated: self.work.is_outdated,
            ..WorkState::default()
        };
    }

    /// Comes before the request is sent, since the turn may be reported before the request is answered.
    pub fn request_turn(&mut self) {
        match &self.turn {
            TurnState::Idle => self.turn = TurnState::Requested,
            // Codex adds the input to the turn that runs.
            TurnState::RunningUnasked { id } => self.turn = TurnState::Running { id: id.clone() },
            TurnState::Requested | TurnState::Running { .. } | TurnState::Closed => {}
        }
    }

    pub fn request_review(&mut self) {
        self.work.review = ReviewState::Requested;
    }

    pub fn review_started(&mut self) {
        if self.work.review == ReviewState::Requested {
            self.work.review = ReviewState::Running;
        }
    }

    /// For an error that Codex does not retry. It reports nothing more of a review that cannot start.
    pub fn error_reported(&mut self, message: &str) {
        self.stale_error = None;
        match self.work.review {
            ReviewState::Requested => {
                self.work.failure = Some(format!("The review cannot start: {message}"));
                self.stale_error = Some(message.to_owned());
                self.request_failed();
            }
            ReviewState::Running => self.work.review = ReviewState::Failed,
            ReviewState::None | ReviewState::Failed => {}
        }
    }

    /// Codex has answered the request. The turn may have been reported already, or even have ended.
    pub fn request_accepted(&mut self, id: String) {
        if self.turn == TurnState::Requested {
            self.turn = TurnState::Running { id };
        }
    }

    pub fn request_failed(&mut self) {
        match &self.turn {
            TurnState::Requested => self.turn = TurnState::Idle,
            TurnState::Running { id } => self.turn = TurnState::RunningUnasked { id: id.clone() },
            TurnState::Idle | TurnState::RunningUnasked { .. } | TurnState::Closed => {}
        }
    }

    /// A turn that Codex starts by itself is stopped if no client could see it.
    pub fn turn_started(&mut self, id: String) -> Verdict {
        self.review_started();
        match self.turn {
            TurnState::Requested | TurnState::Running { .. } => {
                self.turn = TurnState::Running { id };
                Verdict::GoOn
            }
            TurnState::Idle | TurnState::RunningUnasked { .. } => {
                self.turn = TurnState::RunningUnasked { id };
                if self.goal.may_start_turns() { Verdict::GoOn } else { Verdict::Stop }
            }
            TurnState::Closed => Verdict::GoOn,
        }
    }

    pub fn input_stored(&mut self) {
        self.work.is_input_stored = true;
    }

    /// `turn` is `None` if the report could not be read.
    pub fn turn_ended(&mut self, mut turn: Option<Turn>) {
        if let Some(stale_error) = self.stale_error.take()
            && let Some(turn) = &mut turn
            && turn.error.take_if(|error| error.message == stale_error).is_some()
            && turn.status == TurnStatus::Failed
        {
            turn.status = TurnStatus::Completed;
        }
        if turn.is_none() {
            self.work.failure = Some(UNREADABLE_END.into());
        }
        self.work.ended_turn = turn;
        if !self.is_closed() {
            self.turn = TurnState::Idle;
        }
    }

    /// The end of a turn was too large to read. It may have been another thread's, so ours may still run.
    pub fn turn_end_lost(&mut self) -> Verdict {
        if self.is_idle() {
            return Verdict::GoOn;
        }
        self.work.failure = Some(UNREADABLE_END.into());
        Verdict::Stop
    }

    /// An active goal is stopped if no client could see its turns.
    pub fn goal_reported(&mut self, is_active: bool) -> Verdict {
        self.goal.set_active(is_active);
        if self.goal.must_be_paused() { Verdict::Stop } else { Verdict::GoOn }
    }

    /// No turn may follow the running one by itself.
    pub fn wind_down(&mut self) {
        self.goal.allow_turns(false);
    }

    pub fn outdate(&mut self) {
        self.work.is_outdated = true;
    }

    /// Of several causes, the one that stops the most counts.
    pub fn stop(&mut self, cause: StopCause) {
        self.work.stop_cause = self.work.stop_cause.max(Some(cause));
    }

    /// Until `access_granted`, Codex reports the steps between the old access and the new one.
    pub fn access_changing(&mut self) {
        self.access.suspend();
    }

    pub fn access_granted(&mut self, access: Access, roots: Vec<String>) {
        self.access.grant(access, roots);
    }

    /// So that the next report is not mistaken for an earlier one.
    pub fn forget_access_report(&mut self) {
        self.access.forget_report();
    }

    /// More than was granted fails the work. `reported` is `None` if it could not be read.
    pub fn access_reported(&mut self, reported: Option<ThreadSettings>) -> Verdict {
        match self.access.note_report(reported) {
            Ok(()) => Verdict::GoOn,
            Err(too_wide) => {
                self.work.failure = Some(too_wide.to_string());
                Verdict::Stop
            }
        }
    }

    pub fn take_outcome(&mut self) -> Outcome {
        let ended_turn = self.work.ended_turn.take();
        if let Some(failure) = self.work.failure.take() {
            return Outcome::Failed(failure);
        }
        match ended_turn {
            Some(turn) => Outcome::TurnEnded(turn),
            None if self.is_closed() => Outcome::Closed,
            None => Outcome::NoTurn,
        }
    }

    pub fn close(&mut self) {
        self.turn = TurnState::Closed;
    }
}

/// The questions.
impl Activity {
    pub fn is_idle(&self) -> bool {
        matches!(self.turn, TurnState::Idle | TurnState::Closed)
    }

    pub fn is_closed(&self) -> bool {
        self.turn == TurnState::Closed
    }

    pub fn running_turn_id(&self) -> Option<&str> {
        match &self.turn {
            TurnState::Running { id } | TurnState::RunningUnasked { id } => Some(id),
            TurnState::Idle | TurnState::Requested | TurnState::Closed => None,
        }
    }

    pub fn ended_turn_id(&self) -> Option<&str> {
        self.work.ended_turn.as_ref().map(|turn| turn.id.as_str())
    }

    /// Whether a turn has begun, and perhaps ended, since `take_outcome`.
    pub fn has_next_turn(&self) -> bool {
        !self.is_idle() || self.work.ended_turn.is_some()
    }

    pub fn review(&self) -> ReviewState {
        self.work.review
    }

    pub fn is_reviewing(&self) -> bool {
        self.work.review != ReviewState::None && !self.is_idle()
    }

    pub fn has_failed(&self) -> bool {
        self.work.failure.is_some()
    }

    pub fn work_number(&self) -> u64 {
        self.work.number
    }

    /// A closed thread has not begun the work, and the input that it has is that of an earlier one.
    pub fn is_input_stored(&self) -> bool {
        self.work.is_input_stored && !self.is_closed()
    }

    pub fn stop_cause(&self) -> Option<StopCause> {
        self.work.stop_cause
    }

    pub fn is_outdated(&self) -> bool {
        self.work.is_outdated
    }

    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    pub fn access(&self) -> &AccessCheck {
        &self.access
    }
}
