//! What a protocol's rules of order are told. They read messages leniently: a wrong field has its finding already.

use serde_json::Value;

use super::location::Location;

pub trait LifeCycle {
    /// A request or notification of a known method.
    fn call(&mut self, location: &mut Location<'_>, params: &Value) -> Memo;
    /// `result` is `None` for an error.
    fn answer(&mut self, location: &mut Location<'_>, request: &Memo, result: Option<&Value>);
    fn finish(&mut self, _location: &mut Location<'_>) {}
}

/// What is kept of a request until its answer. It is empty where the log lacks the request.
#[derive(Default)]
pub struct Memo {
    pub line: usize,
    pub session: Option<Box<str>>,
    /// The options that it offers, or the elicitation that it opens.
    pub ids: Box<[String]>,
}
