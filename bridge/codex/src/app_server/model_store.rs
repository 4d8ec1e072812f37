//! The model, effort and speed of each thread. Codex gives a fork the config's, and knows no choice before its turn.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::Result;
use dexly_base::machine::files;
use serde::{Deserialize, Serialize};
use tokio::task;

use super::{choice_store::file_of, thread_file::StoredThread};

const FORMAT: u32 = 1;
/// The service tier that stands for none.
pub const STANDARD_TIER: &str = "default";

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelChoice {
    pub model: String,
    pub effort: Option<String>,
    /// `None` if it is not known.
    pub service_tier: Option<String>,
}

/// A choice, and when it was made or last used.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dated {
    #[serde(flatten)]
    pub choice: ModelChoice,
    /// Since 1970.
    pub at_ms: u64,
}

#[derive(Deserialize, Serialize)]
struct ModelFile {
    format: u32,
    #[serde(flatten)]
    chosen: Dated,
}

#[derive(Clone)]
pub struct ModelStore {
    folder: PathBuf,
}

impl ModelChoice {
    /// Of a thread that is open, where no tier means the standard one.
    pub fn new(model: String, effort: Option<String>, service_tier: Option<String>) -> Self {
        Self { model, effort, service_tier: service_tier.or_else(|| Some(STANDARD_TIER.to_owned())) }
    }
}

impl Dated {
    pub fn new(choice: ModelChoice, time: SystemTime) -> Self {
        Self { choice, at_ms: time.duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO).as_millis() as u64 }
    }
}

impl ModelStore {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The stored choice or that of the thread's last turn, whichever is later.
    pub(super) async fn last(&self, thread: &StoredThread) -> Option<ModelChoice> {
        let chosen = fs::read(self.file(&thread.id)).ok().and_then(|bytes| parse(&bytes));
        later(chosen, thread.last_model().await)
    }

    pub async fn save(&self, thread_id: &str, choice: ModelChoice) -> Result<()> {
        let file = self.file(thread_id);
        let bytes = serde_json::to_vec(&ModelFile { format: FORMAT, chosen: Dated::new(choice, SystemTime::now()) })?;
        task::spawn_blocking(move || files::write(&file, &bytes)).await?
    }

    pub fn remove(&self, thread_id: &str) -> Result<()> {
        files::remove(&self.file(thread_id))
    }

    fn file(&self, thread_id: &str) -> PathBuf {
        file_of(&self.folder, thread_id)
    }
}

fn parse(bytes: &[u8]) -> Option<Dated> {
    let file: ModelFile = serde_json::from_slice(bytes).ok()?;
    (file.format == FORMAT).then_some(file.chosen)
}

fn later(chosen: Option<Dated>, used: Option<Dated>) -> Option<ModelChoice> {
    match (chosen, used) {
        (Some(chosen), Some(mut used)) if used.at_ms > chosen.at_ms => {
            // Codex 0.147.0 does not always record the tier.
            if used.choice.service_tier.is_none() && used.choice.model == chosen.choice.model {
                used.choice.service_tier = chosen.choice.service_tier;
            }
            Some(used.choice)
        }
        (chosen, used) => chosen.or(used).map(|dated| dated.choice),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str =
        r#"{"format": 1, "model": "chosen", "effort": "low", "serviceTier": "priority", "atMs": 20}"#;

    fn after_turn(model: &str, at_ms: u64) -> ModelChoice {
        let choice = ModelChoice { model: model.into(), effort: Some("high".into()), service_tier: None };
        later(parse(FORMAT_1.as_bytes()), Some(Dated { choice, at_ms })).unwrap()
    }

    #[test]
    fn a_choice_wins_over_an_earlier_turn() {
        let expected = ModelChoice::new("chosen".into(), Some("low".into()), Some("priority".into()));
        assert_eq!(after_turn("other", 10), expected);
    }

    #[test]
    fn a_later_turn_wins_over_a_choice() {
        let kept = after_turn("other", 30);
        assert_eq!(kept.model, "other");
        assert_eq!(kept.effort.as_deref(), Some("high"));
        assert_eq!(kept.service_tier, None);
    }

    #[test]
    fn a_later_turn_with_the_same_model_and_no_recorded_tier_keeps_the_chosen_tier() {
        assert_eq!(after_turn("chosen", 30).service_tier.as_deref(), Some("priority"));
    }
}
