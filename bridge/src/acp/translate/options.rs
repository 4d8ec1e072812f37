//! A session's mode, model and reasoning effort, as ACP's modes and config options.

use dexly_schema::{
    acp::{SessionConfigOption, SessionConfigSelectOption, SessionConfigSelectOptions, SessionMode, SessionModeState},
    codex::Model,
};

use super::mode::Mode;

pub const MODE: &str = "mode";
const MODEL: &str = "model";
const EFFORT: &str = "reasoning_effort";
/// Stands for no effort sent, with a model that the catalog does not describe.
const UNSET: &str = "default";

#[derive(Clone)]
pub struct Choices {
    pub mode: Mode,
    pub model: String,
    pub effort: Option<String>,
}

pub fn modes(choices: &Choices) -> SessionModeState {
    let describe = |[id, name, description]: [&str; 3]| SessionMode {
        description: Some(description.into()),
        ..SessionMode::new(id.to_owned().into(), name.into())
    };
    SessionModeState::new(Mode::ALL.map(Mode::labels).map(describe).into(), choices.mode.id().to_owned().into())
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
    vec![
        select([MODE, "Permissions", "mode"], choices.mode.id(), Mode::ALL.map(Mode::labels).into_iter()),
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
    ]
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
pub fn choose(choices: &mut Choices, models: &[Model], option: &str, value: &str) -> Result<(), String> {
    let offered = list(choices, models).into_iter().find_map(|offer| match offer {
        SessionConfigOption::Select { id, options: SessionConfigSelectOptions::Ungrouped(values), .. }
            if *id == option =>
        {
            Some(values)
        }
        _ => None,
    });
    let offered =
        offered.ok_or_else(|| format!("There is no such option. The options are {MODE}, {MODEL} and {EFFORT}."))?;
    let offered: Vec<_> = offered.iter().map(|offer| offer.value.as_str()).collect();
    match option {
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
        MODE => choices.mode = Mode::ALL.into_iter().find(|mode| mode.id() == value).unwrap_or(choices.mode),
        _ => choices.effort = (value != UNSET).then(|| value.to_owned()),
    }
    Ok(())
}
