//! Codex's own questions and those of its MCP servers, in the one shape that MCP and ACP both have. Pure.

use dexly_schema::codex::{
    McpServerElicitationAction, McpServerElicitationRequestResponse, ToolRequestUserInputAnswer,
    ToolRequestUserInputOption, ToolRequestUserInputQuestion, ToolRequestUserInputResponse,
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
    /// An elicitation's schema.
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
    pub(super) fn of_questions(questions: &[ToolRequestUserInputQuestion]) -> Self {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for ToolRequestUserInputQuestion { id, header, question, options, is_other, .. } in questions {
            let mut field = json!({ "type": "string", "title": header, "description": question });
            let choices = options.iter().flatten().map(|option| {
                let mut choice = json!({ "const": option.label, "title": option.label });
                if !option.description.is_empty() {
                    choice["description"] = option.description.as_str().into();
                }
                choice
            });
            let choices: Vec<_> = choices.collect();
            let takes_other = *is_other && !choices.is_empty();
            if !choices.is_empty() {
                field["oneOf"] = choices.into();
            }
            properties.insert(id.clone(), field);
            if takes_other {
                properties
                    .insert(other(id), json!({ "type": "string", "title": format!("{header}: your own answer") }));
            } else {
                required.push(id);
            }
        }
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        Self {
            message: questions.iter().map(|question| &*question.question).collect::<Vec<_>>().join("\n"),
            shape: if questions.is_empty() || questions.iter().any(|question| question.is_secret) {
                Shape::Unaskable
            } else {
                Shape::Fields(schema)
            },
            is_aside: false,
        }
    }

    /// An elicitation's params. `None` if the client cannot show it.
    pub fn elicitation(&self, shows_forms: bool, opens_links: bool) -> Option<Value> {
        let mut params = match &self.shape {
            Shape::Fields(schema) if shows_forms => json!({ "mode": "form", "requestedSchema": schema }),
            Shape::Link { url, id } if opens_links => json!({ "mode": "url", "url": url, "elicitationId": id }),
            _ => return None,
        };
        params["message"] = self.message.as_str().into();
        Some(params)
    }

    /// All that was asked, for a person who cannot be shown the form.
    pub fn line(&self) -> String {
        let mut line = self.message.replace('\n', " ");
        match &self.shape {
            Shape::Fields(schema) => {
                for field in schema["properties"].as_object().into_iter().flat_map(Map::values) {
                    let choices = field["oneOf"].as_array().or(field["enum"].as_array()).into_iter().flatten();
                    let choices: Vec<_> = choices.filter_map(|one| one["title"].as_str().or(one.as_str())).collect();
                    line.extend((!choices.is_empty()).then(|| format!(" [{}]", choices.join(" / "))));
                }
            }
            Shape::Link { url, .. } => line += &format!(" {url}"),
            Shape::Unaskable => {}
        }
        line
    }
}

impl Reply {
    pub(super) fn for_server(self) -> McpServerElicitationRequestResponse {
        let (action, content) = match self {
            Self::Accept { content } => (McpServerElicitationAction::Accept, content.map(Value::from)),
            Self::Decline => (McpServerElicitationAction::Decline, None),
            Self::Cancel => (McpServerElicitationAction::Cancel, None),
        };
        McpServerElicitationRequestResponse { action, content, meta: None }
    }

    pub(super) fn for_questions(&self, questions: &[ToolRequestUserInputQuestion]) -> ToolRequestUserInputResponse {
        let answered = questions.iter().map(|question| (question.id.clone(), self.answers_to(&question.id)));
        let answered = answered.filter(|(_, answers)| !answers.is_empty());
        ToolRequestUserInputResponse {
            answers: answered.map(|(id, answers)| (id, ToolRequestUserInputAnswer { answers })).collect(),
        }
    }

    /// Each answer after its question, as a message from the user. Empty if there is none.
    pub(super) fn as_message(&self, questions: &[ToolRequestUserInputQuestion]) -> String {
        let answered = questions.iter().map(|question| (&question.question, self.answers_to(&question.id).join("; ")));
        let answered = answered.filter(|(_, answer)| !answer.is_empty());
        answered.map(|(question, answer)| format!("{question}: {answer}")).collect::<Vec<_>>().join("\n")
    }

    fn answers_to(&self, id: &str) -> Vec<String> {
        let Self::Accept { content: Some(content) } = self else { return Vec::new() };
        let given = [content.get(id), content.get(&other(id))].into_iter().filter_map(|answer| answer?.as_str());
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
fn other(id: &str) -> String {
    format!("{id}__other")
}
