//! Whatever `drift` calls compatible leaves the Rust types as they are.

use std::{fs, path::Path};

use dexly_codegen::{
    bundle::{read_json, walk},
    emit,
    protocols::{CODEX_BUNDLE, Family, Protocols},
    versions::Published,
};
use serde_json::{Value, json};

use super::{Move, protocol::stage_schema};
use crate::commands::{
    drift::{self, Version},
    drift_report::Report,
};

fn schemas() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../schema"))
}

/// Stages the move to the pinned schema as `change` leaves its definitions.
fn stage(family: Family, change: impl Fn(&mut Value)) -> (Report, Move) {
    stage_from(schemas(), family, change)
}

fn stage_from(from: &Path, family: Family, change: impl Fn(&mut Value)) -> (Report, Move) {
    let file = if family == Family::Codex { CODEX_BUNDLE } else { "schema.json" };
    let mut root: Value = read_json(&schemas().join("vendor").join(family.name()).join(file)).unwrap();
    let key = if family == Family::Codex { "definitions" } else { "$defs" };
    change(&mut root[key]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new.json");
    fs::write(&path, root.to_string()).unwrap();

    let published = Published::named(from, path.to_str().unwrap(), family).unwrap();
    let new = Version { name: "new".into(), family, protocol: published.protocol(from).unwrap() };
    let report = drift::from_pin(from, &new).unwrap();
    let mut planned = Move::new(from).unwrap();
    let protocols = Protocols::load(from).unwrap();
    stage_schema(&mut planned, &published, protocols.of(family), &new.protocol, &report).unwrap();
    (report, planned)
}

/// The generated code without its comments, and without the tables of the whole protocol.
fn rust_types(schemas: &Path, family: Family) -> anyhow::Result<Vec<String>> {
    let out = tempfile::tempdir()?;
    emit::generate(schemas, out.path())?;
    let code = fs::read_to_string(out.path().join(format!("{}.rs", family.name())))?;
    let mut file = syn::parse_file(&code)?;
    file.items.retain(|item| !matches!(item, syn::Item::Const(_)));
    let mut is_in_comment = false;
    let mut lines = Vec::new();
    for line in prettyplease::unparse(&file).lines().map(str::trim) {
        is_in_comment |= line.starts_with("/**");
        if !is_in_comment && !line.starts_with("///") {
            lines.push(line.to_owned());
        }
        is_in_comment &= !line.ends_with("*/");
    }
    Ok(lines)
}

fn assert_same_types(family: Family, change: impl Fn(&mut Value)) -> Move {
    let (report, planned) = stage(family, change);
    assert!(report.compatible, "{}", report.text());
    assert!(!report.changes.is_empty());
    let before = rust_types(schemas(), family).unwrap();
    let after = rust_types(planned.staged.path(), family).unwrap();
    assert_eq!(before.iter().zip(&after).find(|(before, after)| before != after), None);
    assert_eq!(before.len(), after.len());
    planned
}

/// Gives every object an optional field that typify cannot translate, and every choice a value or a variant.
fn grow(definitions: &mut Value) {
    for (name, definition) in definitions.as_object_mut().unwrap() {
        if name == "v2" {
            grow(definition);
            continue;
        }
        let is_list_of_methods =
            ["ClientRequest", "ClientNotification", "ServerRequest", "ServerNotification"].contains(&name.as_str());
        if is_list_of_methods && let Some(methods) = definition.get_mut("oneOf").and_then(Value::as_array_mut) {
            methods
                .push(json!({"properties": {"method": {"enum": [format!("added/{name}")]}}, "required": ["method"]}));
            continue;
        }
        walk(definition, &mut |schema| {
            if schema.get("properties").is_some() && schema["additionalProperties"] != false {
                schema["properties"]["added"] = json!({"type": "string", "pattern": "("});
            }
            if let Some(values) = schema.get_mut("enum").and_then(Value::as_array_mut).filter(|values| values.len() > 1)
            {
                values.push("added".into());
            }
        });
        let Some(variants) = definition.get_mut("oneOf").and_then(Value::as_array_mut) else { continue };
        if variants[0]["type"] == "object" {
            variants.push(json!({"type": "object", "properties": {"type": {"enum": ["added"]}}, "required": ["type"]}));
        }
    }
}

#[test]
fn what_codex_adds_changes_no_type() {
    assert_same_types(Family::Codex, grow);
}

#[test]
fn what_acp_adds_changes_no_type() {
    assert_same_types(Family::Acp, grow);
}

#[test]
fn a_compatible_change_of_shape_is_kept() {
    let planned = assert_same_types(Family::Codex, |definitions| {
        let v2 = &mut definitions["v2"];
        v2["TurnError"]["required"] = json!(["additionalDetails", "message"]);
        v2["TurnInterruptParams"]["required"] = json!(["threadId"]);
        v2["ThreadSetNameParams"]["properties"]["name"]["type"] = json!(["string", "integer"]);
        v2["Step"] = v2["TurnPlanStep"].take();
        v2.as_object_mut().unwrap().shift_remove("TurnPlanStep");
        v2["TurnPlanUpdatedNotification"]["properties"]["plan"]["items"]["$ref"] = "#/definitions/v2/Step".into();
    });
    let kept = planned.left.iter().find(|task| task.contains("kept.json")).unwrap();
    for name in ["TurnError", "TurnInterruptParams", "ThreadSetNameParams", "TurnPlanStep"] {
        assert!(kept.contains(name), "{kept}");
    }
}

#[test]
fn after_a_forced_break_the_build_names_the_method_and_the_field() {
    let (report, planned) = stage(Family::Codex, |definitions| {
        let params = &mut definitions["v2"]["TurnInterruptParams"];
        params["properties"].as_object_mut().unwrap().shift_remove("turnId");
        params["required"] = json!(["threadId"]);
    });
    assert!(report.text().starts_with("BREAKING   TurnInterruptParams.turnId was removed (in turn/interrupt)\n"));
    let error = format!("{:#}", rust_types(planned.staged.path(), Family::Codex).unwrap_err());
    assert!(error.contains("in turn/interrupt: typed.json lists TurnInterruptParams.turnId"), "{error}");
}

#[test]
fn a_field_that_dexly_acp_would_have_to_send_is_a_break() {
    let (report, _) = stage(Family::Acp, |definitions| {
        definitions["PromptResponse"]["properties"]["cost"] = json!({"type": "number"});
        definitions["PromptResponse"]["required"] = json!(["stopReason", "cost"]);
    });
    assert!(report.text().starts_with("BREAKING   PromptResponse.cost is now required (in session/prompt)\nFrom"));
}

#[test]
fn a_new_name_for_a_definition_of_acp_is_a_break() {
    let (report, _) = stage(Family::Acp, |definitions| {
        let renamed = definitions.to_string().replace("StopReason\"", "EndReason\"");
        *definitions = serde_json::from_str(&renamed).unwrap();
    });
    assert!(report.text().contains("BREAKING   StopReason is no longer defined (in session/prompt"));
}

fn remove_field(definition: &mut Value, field: &str) {
    definition["properties"].as_object_mut().unwrap().shift_remove(field).unwrap();
    definition["required"].as_array_mut().unwrap().retain(|name| name != field);
}

#[test]
fn after_a_forced_move_the_build_names_every_break_at_once() {
    let (_, planned) = stage(Family::Codex, |definitions| {
        remove_field(&mut definitions["v2"]["TurnInterruptParams"], "turnId");
        remove_field(&mut definitions["v2"]["TurnInterruptParams"], "threadId");
        remove_field(&mut definitions["v2"]["TurnSteerParams"], "expectedTurnId");
        let requests = definitions["ClientRequest"]["oneOf"].as_array_mut().unwrap();
        requests.retain(|request| request["properties"]["method"]["enum"][0] != "thread/name/set");
    });
    let (_, planned) = stage_from(planned.staged.path(), Family::Acp, |definitions| {
        remove_field(&mut definitions["PromptResponse"], "stopReason")
    });
    let error = format!("{:#}", rust_types(planned.staged.path(), Family::Codex).unwrap_err());
    for name in [
        "TurnInterruptParams.turnId",
        "TurnInterruptParams.threadId",
        "TurnSteerParams.expectedTurnId",
        "thread/name/set",
        "PromptResponse.stopReason",
    ] {
        assert!(error.contains(name), "{name} is not in {error}");
    }
}

#[test]
fn a_pin_of_the_earlier_schema_undoes_a_forced_one() {
    let (report, forced) = stage(Family::Codex, |definitions| {
        remove_field(&mut definitions["v2"]["TurnInterruptParams"], "turnId");
        // The way back is compatible, and yet this shape must not be kept.
        definitions["v2"]["TurnError"]["required"] = json!([]);
    });
    assert!(!report.compatible);
    let (_, undone) = stage_from(forced.staged.path(), Family::Codex, |_| {});
    let kept = |schemas: &Path| read_json::<Value>(&schemas.join("kept.json")).unwrap();
    assert_eq!(kept(undone.staged.path()), kept(schemas()));
}

#[test]
fn a_pin_that_does_not_build_can_move_on_to_one_that_does() {
    let (_, forced) = stage(Family::Acp, |definitions| remove_field(&mut definitions["PromptResponse"], "stopReason"));
    let (_, mended) = stage_from(forced.staged.path(), Family::Acp, grow);
    let protocols = Protocols::load(mended.staged.path()).unwrap();
    dexly_codegen::typed::ensure_all_fit(mended.staged.path(), &protocols).unwrap();
}
