//! What the user chooses for a session, as ACP's modes and config options.

use dexly_schema::{
    acp::{SessionConfigOption, SessionConfigSelectOption, SessionConfigSelectOptions, SessionMode, SessionModeState},
    codex::{CollaborationMode, ModeKind, Model, Settings},
};

use super::mode::Mode;
use crate::app_server::{Configured, ModelChoice, Opened, Preferences, STANDARD_TIER};

pub const MODE: &str = "mode";
const MODEL: &str = "model";
const EFFORT: &str = "reasoning_effort";
pub const COLLABORATION: &str = "collaboration_mode";
const PLAN: &str = "plan";
const WORK: &str = "default";
const FAST: &str = "fast_mode";
const ON: &str = "on";
const OFF: &str = "off";
/// The service tier that Codex calls fast.
const FAST_TIER: &str = "priority";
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
    /// Those of a session that has just opened.
    pub fn first(mode: Mode, opened: &Opened, is_confined: bool) -> Self {
        let mut choices = Self {
            mode,
            model: opened.model.clone(),
            effort: opened.effort.clone(),
            is_planning: false,
            service_tier: opened.service_tier.clone(),
            is_confined,
        };
        if let Some(kept) = opened.kept.clone() {
            choices.keep(kept);
        }
        choices
    }

    pub fn model_choice(&self) -> ModelChoice {
        ModelChoice::new(self.model.clone(), self.effort.clone(), self.service_tier.clone())
    }

    pub fn keep(&mut self, kept: ModelChoice) {
        self.model = kept.model;
        self.effort = kept.effort;
        if kept.service_tier.is_some() {
            self.service_tier = kept.service_tier;
        }
    }

    pub fn preferences(self) -> Preferences {
        let reasoning_effort = self.effort.and_then(|effort| effort.parse().ok());
        let settings = Settings { reasoning_effort, ..Settings::new(self.model) };
        let mode = if self.is_planning { ModeKind::Plan } else { ModeKind::Default };
        Preferences { collaboration: Some(CollaborationMode { mode, settings }), service_tier: self.service_tier }
    }

    fn modes(&self) -> impl Iterator<Item = Mode> {
        Mode::ALL.into_iter().filter(|mode| !self.is_confined || *mode == Mode::confined())
    }

    fn is_fast(&self) -> bool {
        matches!(self.service_tier.as_deref(), Some(FAST_TIER | "fast"))
    }
}

/// A config option, before it has ACP's shape.
struct Select<'a> {
    id: &'static str,
    name: &'static str,
    category: &'static str,
    current: &'a str,
    values: Vec<SessionConfigSelectOption>,
}

impl Select<'_> {
    /// The current value is always on offer: a custom provider's model is in no catalog.
    fn offered_values(&self) -> Vec<SessionConfigSelectOption> {
        let mut values = self.values.clone();
        if values.iter().all(|offer| *offer.value != self.current) {
            values.insert(0, offer(self.current, self.current, ""));
        }
        values
    }

    fn to_option(&self) -> SessionConfigOption {
        SessionConfigOption::Select {
            id: self.id.to_owned().into(),
            name: self.name.to_owned(),
            category: serde_json::from_value(self.category.into()).ok(),
            current_value: self.current.to_owned().into(),
            options: SessionConfigSelectOptions::Ungrouped(self.offered_values()),
            description: None,
            meta: None,
        }
    }
}

fn offer(value: &str, name: &str, description: &str) -> SessionConfigSelectOption {
    SessionConfigSelectOption {
        description: (!description.is_empty()).then(|| description.to_owned()),
        ..SessionConfigSelectOption::new(name.to_owned(), value.to_owned().into())
    }
}

pub fn modes(choices: &Choices) -> SessionModeState {
    let describe = |mode: Mode| SessionMode {
        description: Some(mode.description().into()),
        ..SessionMode::new(mode.id().to_owned().into(), mode.name().into())
    };
    SessionModeState::new(choices.modes().map(describe).collect(), choices.mode.id().to_owned().into())
}

pub fn list(choices: &Choices, models: &[Model]) -> Vec<SessionConfigOption> {
    selects(choices, models).iter().map(Select::to_option).collect()
}

fn selects<'a>(choices: &'a Choices, models: &'a [Model]) -> Vec<Select<'a>> {
    let mut selects = vec![mode_select(choices), model_select(choices, models), effort_select(choices, models)];
    if !choices.is_confined {
        selects.push(plan_select(choices));
    }
    selects.extend(fast_select(choices, models));
    selects
}

fn mode_select(choices: &Choices) -> Select<'_> {
    let values = choices.modes().map(|mode| offer(mode.id(), mode.name(), mode.description())).collect();
    Select { id: MODE, name: "Permissions", category: "mode", current: choices.mode.id(), values }
}

fn model_select<'a>(choices: &'a Choices, models: &[Model]) -> Select<'a> {
    let visible = models.iter().filter(|model| !model.hidden);
    let values = visible.map(|model| offer(&model.model, &model.display_name, &model.description)).collect();
    Select { id: MODEL, name: "Model", category: "model", current: &choices.model, values }
}

/// A model that is in no catalog is offered the efforts of the default one.
fn effort_select<'a>(choices: &'a Choices, models: &'a [Model]) -> Select<'a> {
    let model = find_model(models, &choices.model);
    let default_effort = model.map(|model| model.default_reasoning_effort.as_str());
    let current = choices.effort.as_deref().or(default_effort).unwrap_or(UNSET);
    let efforts = model.or(default_model(models)).into_iter().flat_map(|model| &model.supported_reasoning_efforts);
    let values = efforts.map(|effort| offer(&effort.reasoning_effort, &effort.reasoning_effort, &effort.description));
    Select { id: EFFORT, name: "Reasoning effort", category: "thought_level", current, values: values.collect() }
}

fn plan_select(choices: &Choices) -> Select<'_> {
    let values = vec![
        offer(WORK, "Work", "Codex does the task."),
        offer(PLAN, "Plan", "Codex asks, and proposes a plan first."),
    ];
    let current = if choices.is_planning { PLAN } else { WORK };
    Select { id: COLLABORATION, name: "Plan mode", category: COLLABORATION, current, values }
}

/// `None` if the model has no fast tier.
fn fast_select(choices: &Choices, models: &[Model]) -> Option<Select<'static>> {
    let tier = find_model(models, &choices.model)?.service_tiers.iter().find(|tier| tier.id == FAST_TIER)?;
    let values = vec![offer(OFF, "Standard", ""), offer(ON, &tier.name, &tier.description)];
    let current = if choices.is_fast() { ON } else { OFF };
    Some(Select { id: FAST, name: "Fast mode", category: "speed", current, values })
}

fn find_model<'a>(models: &'a [Model], name: &str) -> Option<&'a Model> {
    models.iter().find(|model| model.model == name)
}

fn default_model(models: &[Model]) -> Option<&Model> {
    models.iter().find(|model| model.is_default)
}

/// Any model name is taken, since only its provider knows whether it exists. An error is a sentence for the client.
pub fn choose(
    choices: &mut Choices,
    models: &[Model],
    configured: &Configured,
    option: &str,
    value: &str,
) -> Result<(), String> {
    let Some(select) = selects(choices, models).into_iter().find(|select| select.id == option) else {
        return Err(format!(
            "The options are {MODE}, {MODEL}, {EFFORT}, {COLLABORATION} and, if the model has it, {FAST}."
        ));
    };
    let offers = select.offered_values();
    let offered: Vec<_> = offers.iter().map(|offer| offer.value.as_str()).collect();
    match option {
        MODEL if value == UNSET => {
            let of_catalog = default_model(models).map(|model| model.model.clone());
            choices.model = configured.model.clone().or(of_catalog).ok_or("Codex names no default model.")?;
            choices.effort = configured.effort.clone();
        }
        MODEL if !value.trim().is_empty() => choose_model(choices, models, value),
        _ if !offered.contains(&value) => return Err(format!("The values of {option} are {}.", offered.join(", "))),
        MODE => choices.mode = Mode::from_id(value).unwrap_or(choices.mode),
        COLLABORATION => choices.is_planning = value == PLAN,
        FAST => choices.service_tier = Some(if value == ON { FAST_TIER } else { STANDARD_TIER }.to_owned()),
        _ => choices.effort = (value != UNSET).then(|| value.to_owned()),
    }
    Ok(())
}

/// The effort stays, unless the catalog says that the model does not have it.
fn choose_model(choices: &mut Choices, models: &[Model], name: &str) {
    choices.model = name.to_owned();
    let Some(model) = find_model(models, name) else { return };
    let mut efforts = model.supported_reasoning_efforts.iter().map(|effort| effort.reasoning_effort.as_str());
    if !efforts.any(|effort| Some(effort) == choices.effort.as_deref()) {
        choices.effort = Some(model.default_reasoning_effort.as_str().to_owned());
    }
}
