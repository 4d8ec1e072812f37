//! The tables in the docs that follow from the schemas. Each stands between `<!-- generated: NAME -->` and `<!-- end -->`.
//!
//! A pinned version stands after `<!-- pin: AGENT.FIELD -->` in the same way.

use std::path::Path;

use anyhow::{Context, Result};
use dexly_codegen::{
    bundle::{Bundle, read_json, reference},
    extensions::{Extensions, MetaKey, OWN_KEY},
    protocols::Protocols,
};
use heck::ToSnakeCase;
use serde_json::Value;

use super::{
    files::{self, DerivedFile},
    shape::is_required,
};

const END: &str = "<!-- end -->";
pub const VERSION_MARKER: &str = "<!-- pin: ";
const PAGES_WITH_VERSIONS: [&str; 2] = ["agents.md", "codex-mode.md"];

struct Table {
    /// As in its marker.
    name: &'static str,
    headings: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

pub fn pages(schemas: &Path, docs: &Path) -> Result<Vec<DerivedFile>> {
    let protocols = Protocols::load(schemas)?;
    let extensions = Extensions::load(schemas, &protocols)?;
    let own = &extensions.own;
    let acp_tables = vec![
        methods(&extensions)?,
        own_meta(own),
        values("summary-parts", &["`kind`", "Meaning"], own.get("SummaryPartKind")?),
        shared_meta(own),
        raw_fields(own),
        values("stop-causes", &["`stopped`", "Meaning"], own.get("StopCause")?),
        values("steering-outcomes", &["`outcome`", "Meaning"], own.get("SteerOutcome")?),
        values("error-reasons", &["`reason`", "Meaning"], own.get("ErrorReason")?),
    ];
    let protocol_tables = vec![
        values("error-codes", &["`code`", "Meaning"], protocols.bridge.bundle.get("ErrorCode")?),
        tools(&Bundle::load(&schemas.join("tools.schema.json"))?),
    ];

    let mut pages = Vec::new();
    for (page, tables) in [("acp.md", acp_tables), ("protocol.md", protocol_tables)] {
        let path = docs.join(page);
        let mut text = files::read(&path)?;
        for table in tables {
            text = table.put_into(&text).with_context(|| format!("cannot update {}", path.display()))?;
        }
        pages.push(DerivedFile::new(path, text));
    }
    for path in PAGES_WITH_VERSIONS.map(|page| docs.join(page)) {
        let text = with_versions(schemas, &files::read(&path)?);
        let text = text.with_context(|| format!("cannot update {}", path.display()))?;
        pages.push(DerivedFile::new(path, text));
    }
    Ok(pages)
}

fn with_versions(schemas: &Path, page: &str) -> Result<String> {
    let mut parts = page.split(VERSION_MARKER);
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let form = || format!("a version is written as {VERSION_MARKER}AGENT.FIELD -->VERSION{END}, on one line");
        let (name, rest) = part.split_once(" -->").with_context(form)?;
        let (agent, field) = name.split_once('.').with_context(form)?;
        let (_, after) = rest.split_once(END).filter(|(old, _)| !old.contains('\n')).with_context(form)?;
        let compatibility: Value = read_json(&schemas.join(format!("{agent}-compatibility.json")))?;
        let version = compatibility[field].as_str().with_context(|| format!("there is no {name}"))?;
        text += &format!("{VERSION_MARKER}{name} -->{version}{END}{after}");
    }
    Ok(text)
}

impl Table {
    fn put_into(&self, page: &str) -> Result<String> {
        let start = format!("<!-- generated: {} -->", self.name);
        let (before, rest) = page.split_once(&start).with_context(|| format!("add the lines {start} and {END}"))?;
        // With its own end missing, a table must not swallow the text up to the next one's.
        let (_, after) = rest
            .split_once(END)
            .filter(|(old, _)| !old.contains("<!--"))
            .with_context(|| format!("add the line {END} after {start}"))?;
        Ok(format!("{before}{start}\n\n{}\n{END}{after}", self.markdown()))
    }

    fn markdown(&self) -> String {
        let mut text = format!("| {} |\n|{}\n", self.headings.join(" | "), "---|".repeat(self.headings.len()));
        for row in &self.rows {
            let cells: Vec<_> = row.iter().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).collect();
            text += &format!("| {} |\n", cells.join(" | "));
        }
        text
    }
}

/// The values of a union of constants.
fn values(name: &'static str, headings: &'static [&'static str], union: &Value) -> Table {
    let variants = union["oneOf"].as_array().into_iter().flatten();
    let row = |variant: &Value| vec![code(variant["const"].as_str().unwrap_or_default()), meaning(variant)];
    Table { name, headings, rows: variants.map(row).collect() }
}

fn methods(extensions: &Extensions) -> Result<Table> {
    let own = &extensions.own;
    let mut rows = Vec::new();
    for method in &extensions.protocol.methods {
        let params = own.get(method.params.as_deref().unwrap_or_default())?;
        let result = own.get(method.result.as_deref().unwrap_or_default())?;
        rows.push(vec![code(&method.name), code(&outline(params, own)), code(&outline(result, own)), meaning(params)]);
    }
    Ok(Table { name: "methods", headings: &["Request", "Params", "Result", "Meaning"], rows })
}

/// A row for each field of `_meta.dexly`.
fn own_meta(own: &Bundle) -> Table {
    let mut rows = Vec::new();
    for definition in own.definitions.values() {
        let Some(meta) = MetaKey::of(definition).filter(|meta| meta.key == OWN_KEY) else { continue };
        for (name, field) in definition["properties"].as_object().into_iter().flatten() {
            rows.push(vec![code(name), holders(&meta), code(&outline(field, own)), meaning(field)]);
        }
    }
    Table { name: "own-meta", headings: &["Field", "In", "Value", "Meaning"], rows }
}

/// A row for each other key of `_meta`.
fn shared_meta(own: &Bundle) -> Table {
    let mut rows = Vec::new();
    for definition in own.definitions.values() {
        let Some(meta) = MetaKey::of(definition).filter(|meta| meta.key != OWN_KEY) else { continue };
        rows.push(vec![code(&meta.key), holders(&meta), code(&outline(definition, own)), meaning(definition)]);
    }
    rows.sort();
    Table { name: "shared-meta", headings: &["Key", "In", "Value", "Meaning"], rows }
}

fn raw_fields(own: &Bundle) -> Table {
    let mut rows = Vec::new();
    for definition in own.definitions.values() {
        if let Some(field) = definition["x-field"].as_str() {
            rows.push(vec![code(field), code(&outline(definition, own)), meaning(definition)]);
        }
    }
    rows.sort();
    Table { name: "raw-fields", headings: &["Field", "Value", "Meaning"], rows }
}

/// The definition `NameInput` is the tool `name`.
fn tools(bundle: &Bundle) -> Table {
    let mut rows = Vec::new();
    for (name, definition) in &bundle.definitions {
        if let Some(tool) = name.strip_suffix("Input") {
            rows.push(vec![code(&tool.to_snake_case()), code(&outline(definition, bundle)), meaning(definition)]);
        }
    }
    Table { name: "tools", headings: &["Tool", "Input", "What the model is told"], rows }
}

/// A value's shape in a few words: an object by the names of its fields, and a vendored definition by its name.
fn outline(schema: &Value, bundle: &Bundle) -> String {
    if let Some(name) = reference(schema) {
        return bundle.definitions.get(name).map_or_else(|| name.to_owned(), |target| outline(target, bundle));
    }
    match schema["type"].as_str() {
        Some("array") => format!("[{}]", outline(&schema["items"], bundle)),
        Some("object") => {
            let names = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
            let marked = |name: &String| if is_required(schema, name) { name.clone() } else { format!("{name}?") };
            format!("{{{}}}", names.map(marked).collect::<Vec<_>>().join(", "))
        }
        Some(kind) => kind.to_owned(),
        None => "any".to_owned(),
    }
}

fn holders(meta: &MetaKey) -> String {
    meta.holders.iter().map(|holder| code(holder)).collect::<Vec<_>>().join(", ")
}

fn meaning(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().to_owned()
}

fn code(text: &str) -> String {
    format!("`{text}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Table {
        Table { name: "t", headings: &["A", "B"], rows: vec![vec!["1".into(), "x|y".into()]] }
    }

    #[test]
    fn a_table_replaces_only_what_is_between_its_markers() {
        let page = table().put_into("before\n<!-- generated: t -->\nold\n<!-- end -->\nafter\n").unwrap();
        assert_eq!(
            page,
            "before\n<!-- generated: t -->\n\n| A | B |\n|---|---|\n| 1 | x\\|y |\n\n<!-- end -->\nafter\n"
        );
    }

    #[test]
    fn a_page_with_no_marker_is_an_error() {
        let error = table().put_into("text").unwrap_err();
        assert_eq!(error.to_string(), "add the lines <!-- generated: t --> and <!-- end -->");
    }

    #[test]
    fn a_table_with_no_end_does_not_take_that_of_the_next() {
        let error = table().put_into("<!-- generated: t -->\nprose\n<!-- generated: u -->\n<!-- end -->").unwrap_err();
        assert_eq!(error.to_string(), "add the line <!-- end --> after <!-- generated: t -->");
    }
}
