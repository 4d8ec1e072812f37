//! A JUnit report.

pub enum Outcome {
    Passed,
    Failed,
    Skipped,
    /// The input was unusable.
    Error,
}

pub struct Case {
    pub name: String,
    pub outcome: Outcome,
    pub text: String,
}

pub fn render(program: &str, class: &str, cases: &[Case]) -> String {
    let element = |case: &Case| match case.outcome {
        Outcome::Passed => "system-out",
        Outcome::Failed => "failure",
        Outcome::Skipped => "skipped",
        Outcome::Error => "error",
    };
    let count = |name| cases.iter().filter(|case| element(case) == name).count();
    let failures = count("failure");
    let errors = count("error");
    let skipped = count("skipped");
    let lines = cases.iter().map(|case| {
        let name = escape(&case.name);
        let element = element(case);
        let text = escape(&case.text);
        format!("  <testcase classname=\"{class}\" name=\"{name}\"><{element}>{text}</{element}></testcase>\n")
    });
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuite name=\"{program}\" tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\">\n\
         {}</testsuite>\n",
        cases.len(),
        lines.collect::<String>()
    )
}

fn escape(text: &str) -> String {
    let is_not_xml =
        |character: char| character < ' ' && character != '\n' || matches!(character, '\u{fffe}' | '\u{ffff}');
    let text = text.replace(is_not_xml, "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
