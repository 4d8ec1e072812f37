//! The schemas in docs/schemas describe what is written in Rust first. `UPDATE_SCHEMAS=1` rewrites them.

use std::{env, fs, path::Path};

use dexly_install::{doctor::Report, state::State};
use schemars::schema_for;

#[test]
fn the_published_schemas_are_current() {
    for (name, schema) in [("doctor-report", schema_for!(Report)), ("install-state", schema_for!(State))] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/schemas/{name}.schema.json"));
        let text = format!("{:#}\n", schema.as_value());
        if env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(&path).unwrap() == text,
            "{} is out of date; run this test with UPDATE_SCHEMAS=1",
            path.display()
        );
    }
}
