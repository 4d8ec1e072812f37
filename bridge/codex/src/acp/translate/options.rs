//! What the user chooses for a session, as ACP's modes and config options.

use dexly_schema::{
    acp::{SessionConfigOption, SessionConfigSelectOption, SessionConfigSelectOptions, SessionMode, SessionModeState},
    codex::{CollaborationMode, ModeKind, Model, Settings},
};

use super::mode::Mode;
use crate::app_server::{Configured, Opened, Preferences};

pub const MODE: &str = "mode";
const MODEL: &str = "model";
const EFFORT: &str = "reasoning_effort";
pub const COLLABORATION: &str = "collaboration_mode";
const PLAN: &str = "plan";
const FAST: &str = "fast_mode";
/// The service tier that Codex calls fast, and the one that stands for none.
const FAST_TIER: &str = "priority";
const STANDARD_TIER: &str = "default";
/// As an effort: none is sent. As a model: the model and the effort that a new session has.
const UNSET: &str = "default";

#[derive(Clone, PartialEq)]
pub struct Choices {
    pub mode: Mode,
    pub model: String,
    pub effort: Option<String>,
    pub is_planning: bool,
    service_tier: Option<String>,
    /// In the `web-readonly` profile there is one mode, and nothing to plan.
    is_confined: bool,
}

impl Choices {
    pub fn first(mode: Mode, Opened { model, effort, service_tier, .. }: &Opened, is_confined: bool) -> Self {
        let (model, effort, service_tier) = (model.clone(), effort.clone(), service_tier.clone());
        Self { mode, model, effort, is_planning: false, service_tier, is_confined }
    }

    pub fn preferences(self) -> Preferences {
        let reasoning_effort = self.effort.and_then(|effort| effort.parse().ok());
        let settings = Settings { reasoning_effort, ..Settings::new(self.model) };
        let mode = if self.is_planning { ModeKind::Plan } else { ModeKind::Default };
        Preferences { collaboration: Some(CollaborationMode { mode, settings }), service_tier: self.service_tier }
    }

    fn modes(&self) -> impl Iterator<Item = [&'static str; 3]> {
        Mode::ALL.into_iter().filter(|mode| !self.is_confined || *mode == Mode::ReadOnly).map(Mode::labels)
    }

    fn is_fast(&self) -> bool {
        matches!(self.service_tier.as_deref(), Some(FAST_TIER | "fast"))
    }
}

pub fn modes(choices: &Choices) -> SessionModeState {
    let describe = |[id, name, description]: [&str; 3]| SessionMode {
        description: Some(description.into()),
        ..SessionMode::new(id.to_owned().into(), name.into())
    };
    SessionModeState::new(choices.modes().map(describe).collect(), choices.mode.id().to_owned().into())
}

pub fn list(choices: &Choices, models: &[Model]) -> Vec<SessionConfigOption> {
    let listed = models.iter().find(|model| model.model == choices.model);
    let effort =
        choices.effort.as_deref().or(listed.map(|model| model.default_reasoning_effort.as_str())).unwrap_or(UNSET);
    let efforts = listed
        .or(models.iter().find(|model| model.is_default))
        .into_iter()
        .flat_map(|model| &model.supported_reasoning_efforts);
    let visible = models.iter().filter(|model| !model.hidden);
    let mut options = vec![
        select([MODE, "Permissions", "mode"], choices.mode.id(), choices.modes()),
        select(
            [MODEL, "Model", "model"],
            &choices.model,
            visible.map(|model| [&*model.model, &model.display_name, &model.description]),
        ),
        select(
            [EFFORT, "Reasoning effort", "thought_level"],
            effort,
            efforts.map(|effort| [&**effort.reasoning_effort, &effort.reasoning_effort, &effort.description]),
        ),
    ];
    if !choices.is_confined {
        options.push(select(
            [COLLABORATION, "Plan mode", COLLABORATION],
            if choices.is_planning { PLAN } else { "default" },
            [["default", "Work", "Codex does the task."], [PLAN, "Plan", "Codex asks, and proposes a plan first."]]
                .into_iter(),
        ));
    }
    if let Some(fast) = listed.and_then(|model| model.service_tiers.iter().find(|tier| tier.id == FAST_TIER)) {
        let values = [["off", "Standard", ""], ["on", &fast.name, &fast.description]];
        let current = if choices.is_fast() { "on" } else { "off" };
        options.push(select([FAST, "Fast mode", "speed"], current, values.into_iter()));
    }
    options
}

/// The current value is always on offer: a custom provider's model is in no catalog.
fn select<'a>(
    [id, name, category]: [&str; 3],
    current: &'a str,
    values: impl Iterator<Item = [&'a str; 3]>,
) -> SessionConfigOption {
    let mut values: Vec<_> = values.collect();
    if values.iter().all(|[value, ..]| *value != current) {
        values.insert(0, [current, current, ""]);
    }
    let options = values.into_iter().map(|[value, name, description]| SessionConfigSelectOption {
        description: (!description.is_empty()).then(|| description.to_owned()),
        ..SessionConfigSelectOption::new(name.to_owned(), value.to_owned().into())
    });
    SessionConfigOption::Select {
        id: id.to_owned().into(),
        name: name.to_owned(),
        category: serde_json::from_value(category.into()).ok(),
        current_value: current.to_owned().into(),
        options: SessionConfigSelectOptions::Ungrouped(options.collect()),
        description: None,
        meta: None,
    }
}

/// Any model name is taken, since only its provider knows whether it exists.
pub fn choose(
    choices: &mut Choices,
    models: &[Model],
    configured: &Configured,
    option: &str,
    value: &str,
) -> Result<(), String> {
    let offered = list(choices, models).into_iter().find_map(|offer| match offer {
        SessionConfigOption::Select { id, options: SessionConfigSelectOptions::Ungrouped(values), .. }
            if *id == option =>
        {
            Some(values)
        }
        _ => None,
    });
    let offered = offered.ok_or_else(|| {
        format!("The options are {MODE}, {MODEL}, {EFFORT}, {COLLABORATION} and, if the model has it, {FAST}.")
    })?;
    let offered: Vec<_> = offered.iter().map(|offer| offer.value.as_str()).collect();
    match option {
        MODEL if value == UNSET => {
            let of_catalog = || Some(models.iter().find(|model| model.is_default)?.model.clone());
            choices.model = configured.model.clone().or_else(of_catalog).ok_or("Codex names no default model.")?;
            choices.effort = configured.effort.clone();
        }
        MODEL if !value.trim().is_empty() => {
            choices.model = value.to_owned();
            if let Some(model) = models.iter().find(|model| model.model == value) {
                let supports = |effort: &String| {
                    model.supported_reasoning_efforts.iter().any(|offer| *offer.reasoning_effort == *effort)
                };
                choices.effort = choices
                    .effort
                    .take()
                    .filter(supports)
                    .or_else(|| Some(model.default_reasoning_effort.as_str().to_owned()));
            }
        }
        _ if !offered.contains(&value) => return Err(format!("The values of {option} are {}.", offered.join(", "))),
        MODE => choices.mode = Mode::from_id(value).unwrap_or(choices.mode),
        COLLABORATION => choices.is_planning = value == PLAN,
        FAST => choices.service_tier = Some(if value == "on" { FAST_TIER } else { STANDARD_TIER }.to_owned()),
        _ => choices.effort = (value != UNSET).then(|| value.to_owned()),
    }
    Ok(())
}
