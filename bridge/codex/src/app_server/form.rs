//! Codex's own questions and those of its MCP servers, in the one shape that MCP and ACP both have. Pure.

use std::collections::BTreeMap;

use dexly_schema::{
    acp::{ElicitationPropertySchema, EnumOption, StringPropertySchema},
    codex::{
        McpServerElicitationAction, McpServerElicitationRequestResponse, ToolRequestUserInputAnswer,
        ToolRequestUserInputOption, ToolRequestUserInputQuestion, ToolRequestUserInputResponse,
    },
    to_json,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Clone, Debug)]
pub struct Form {
    pub message: String,
    pub shape: Shape,
    /// Codex has also said it in a message, and goes on without an answer.
    pub is_aside: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    /// An elicitation's schema, as plain JSON: an MCP server's must reach the client whole and in its order.
    Fields(Value),
    Link {
        url: String,
        id: String,
    },
    /// A secret, which no form may ask for, or a kind of form that we do not know.
    Unaskable,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Reply {
    Accept { content: Option<Map<String, Value>> },
    Decline,
    Cancel,
}

/// A question in a message of Codex 0.177.4. The pinned schema does not list it.
#[derive(Deserialize)]
pub struct Aside {
    title: String,
    options: Option<Vec<String>>,
}

impl Form {
    /// A question that is only accepted or declined.
    pub fn confirmation(message: String) -> Self {
        Self { message, shape: Shape::Fields(object_schema(Map::new())), is_aside: false }
    }

    pub(super) fn of_questions(questions: &[ToolRequestUserInputQuestion]) -> Self {
        let lines: Vec<_> = questions.iter().map(|question| question.question.as_str()).collect();
        let shape = if questions.is_empty() || questions.iter().any(|question| question.is_secret) {
            Shape::Unaskable
        } else {
            Shape::Fields(schema_for(questions))
        };
        Self { message: lines.join("\n"), shape, is_aside: false }
    }

    /// All that was asked, for a person who cannot be shown the form.
    pub fn line(&self) -> String {
        let mut line = self.message.replace('\n', " ");
        match &self.shape {
            Shape::Fields(schema) => {
                for field in schema["properties"].as_object().into_iter().flat_map(Map::values) {
                    let choices = choices_of(field);
                    if !choices.is_empty() {
                        line += &format!(" [{}]", choices.join(" / "));
                    }
                }
            }
            Shape::Link { url, .. } => line += &format!(" {url}"),
            Shape::Unaskable => {}
        }
        line
    }
}

fn schema_for(questions: &[ToolRequestUserInputQuestion]) -> Value {
    let mut fields = Map::new();
    let mut required = Vec::new();
    for question in questions {
        let choices: Vec<_> = question.options.iter().flatten().map(choice).collect();
        let has_choices = !choices.is_empty();
        let field = StringPropertySchema {
            title: Some(question.header.clone()),
            description: Some(question.question.clone()),
            one_of: has_choices.then_some(choices),
            ..Default::default()
        };
        fields.insert(question.id.clone(), to_json(&ElicitationPropertySchema::String(field)));
        if question.is_other && has_choices {
            let title = Some(format!("{}: your own answer", question.header));
            let field = StringPropertySchema { title, ..Default::default() };
            fields.insert(own_answer_field(&question.id), to_json(&ElicitationPropertySchema::String(field)));
        } else {
            required.push(question.id.clone());
        }
    }
    let mut schema = object_schema(fields);
    schema["required"] = required.into();
    schema
}

/// The generated type would sort the fields by name, and leave out an empty `properties`, which MCP requires.
fn object_schema(fields: Map<String, Value>) -> Value {
    json!({ "type": "object", "properties": fields })
}

fn choice(option: &ToolRequestUserInputOption) -> EnumOption {
    let description = (!option.description.is_empty()).then(|| option.description.clone());
    EnumOption { const_: option.label.clone(), title: option.label.clone(), description, meta: None }
}

/// The titles in a field's `oneOf`, or the values in its `enum`.
fn choices_of(field: &Value) -> Vec<&str> {
    let choices = field["oneOf"].as_array().or(field["enum"].as_array()).into_iter().flatten();
    choices.filter_map(|choice| choice["title"].as_str().or(choice.as_str())).collect()
}

impl Reply {
    pub(super) fn for_server(self) -> McpServerElicitationRequestResponse {
        use McpServerElicitationRequestResponse as Response;
        match self {
            Self::Accept { content } => {
                Response { content: content.map(Value::from), ..Response::new(McpServerElicitationAction::Accept) }
            }
            Self::Decline => Response::new(McpServerElicitationAction::Decline),
            Self::Cancel => Response::new(McpServerElicitationAction::Cancel),
        }
    }

    pub(super) fn for_questions(&self, questions: &[ToolRequestUserInputQuestion]) -> ToolRequestUserInputResponse {
        let mut by_question = BTreeMap::new();
        for question in questions {
            let answers = self.answers_to(&question.id);
            if !answers.is_empty() {
                by_question.insert(question.id.clone(), ToolRequestUserInputAnswer { answers });
            }
        }
        ToolRequestUserInputResponse { answers: by_question }
    }

    /// Each answer after its question, as a message from the user. Empty if there is none.
    pub(super) fn as_message(&self, questions: &[ToolRequestUserInputQuestion]) -> String {
        let mut lines = Vec::new();
        for question in questions {
            let answers = self.answers_to(&question.id);
            if !answers.is_empty() {
                lines.push(format!("{}: {}", question.question, answers.join("; ")));
            }
        }
        lines.join("\n")
    }

    fn answers_to(&self, id: &str) -> Vec<String> {
        let Self::Accept { content: Some(content) } = self else { return Vec::new() };
        let fields = [content.get(id), content.get(&own_answer_field(id))];
        let given = fields.into_iter().flatten().filter_map(Value::as_str);
        given.filter(|answer| !answer.trim().is_empty()).map(str::to_owned).collect()
    }
}

impl Aside {
    pub fn into_question(self, number: usize) -> ToolRequestUserInputQuestion {
        let option = |label| ToolRequestUserInputOption { label, description: String::new() };
        ToolRequestUserInputQuestion {
            is_other: true,
            options: self.options.map(|labels| labels.into_iter().map(option).collect()),
            ..ToolRequestUserInputQuestion::new(format!("Answer {number}"), format!("answer_{number}"), self.title)
        }
    }
}

/// The field for an answer that is not among the choices.
fn own_answer_field(id: &str) -> String {
    format!("{id}__other")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn questions() -> Vec<ToolRequestUserInputQuestion> {
        let options = json!([{"label": "Red", "description": "Warm"}, {"label": "Green", "description": ""}]);
        let questions = json!([
            {"id": "z", "header": "Colour", "question": "Which colour?", "isOther": true, "options": options},
            {"id": "a", "header": "Name", "question": "Which name?"},
        ]);
        serde_json::from_value(questions).unwrap()
    }

    fn schema() -> Value {
        let Shape::Fields(schema) = Form::of_questions(&questions()).shape else { panic!("it has no fields") };
        schema
    }

    #[test]
    fn fields_keep_the_order_of_their_questions() {
        assert_eq!(Vec::from_iter(schema()["properties"].as_object().unwrap().keys()), ["z", "z__other", "a"]);
    }

    #[test]
    fn a_question_that_takes_an_own_answer_has_two_optional_fields() {
        let choices =
            json!([{"const": "Red", "title": "Red", "description": "Warm"}, {"const": "Green", "title": "Green"}]);
        let fields = json!({
            "z": {"type": "string", "title": "Colour", "description": "Which colour?", "oneOf": choices},
            "z__other": {"type": "string", "title": "Colour: your own answer"},
            "a": {"type": "string", "title": "Name", "description": "Which name?"},
        });
        assert_eq!(schema(), json!({"type": "object", "properties": fields, "required": ["a"]}));
    }

    #[test]
    fn no_form_asks_for_a_secret() {
        let mut questions = questions();
        questions[1].is_secret = true;
        assert!(matches!(Form::of_questions(&questions).shape, Shape::Unaskable));
    }
}
