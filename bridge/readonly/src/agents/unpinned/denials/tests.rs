use serde_json::json;

use super::super::{denials, row};
use crate::workspace::fake::Scratch;

const FILES: [&str; 2] = ["open/a", "shut/b.db"];
const ONLY_OPEN: &[&str] = &["open/a"];

fn scratch(agent: &str, files: &[(&str, &str)]) -> Scratch {
    let mut scratch = Scratch::new(files);
    scratch.denials = match agent {
        "claude" => |machine| Some(denials(machine, row::by_id("claude")?)),
        "gemini" => |machine| Some(denials(machine, row::by_id("gemini")?)),
        _ => |machine| Some(denials(machine, row::by_id("qwen")?)),
    };
    scratch.fill(&FILES);
    scratch
}

fn policy(decision: &str, priority: u32, more: &str) -> String {
    format!("[[rule]]\ntoolName = 'read_file'\ndecision = '{decision}'\npriority = {priority}\n{more}\n")
}

#[test]
fn each_form_of_a_read_rule_holds() {
    for (rule, expected) in [
        ("Edit(shut/**)", &FILES[..]),
        ("Read(shut/**)", ONLY_OPEN),
        ("Read(./shut/)", ONLY_OPEN),
        ("Read(/shut/**)", ONLY_OPEN),
        ("Read(*.db)", ONLY_OPEN),
        ("Read(b.db)", ONLY_OPEN),
        ("Read(/ROOT/w/shut/b.db)", ONLY_OPEN),
        ("Read(//**/*.db)", ONLY_OPEN),
        ("Read(~/../w/shut)", ONLY_OPEN),
        ("Read", &[]),
        ("*", &[]),
    ] {
        for (agent, list) in [("claude", "deny"), ("claude", "ask"), ("qwen", "deny")] {
            // Only on Unix does a slash in front of the root make `//`.
            let rule = if cfg!(windows) { rule.replace("/ROOT", "ROOT") } else { rule.to_owned() };
            let settings = json!({ "permissions": { list: [rule] } }).to_string();
            let scratch = scratch(agent, &[(&format!("home/.{agent}/settings.json"), &settings)]);
            assert_eq!(scratch.readable(&FILES), expected, "{agent}, {list}: {rule}");
        }
    }
}

#[test]
fn a_file_with_a_mark_and_comments_gives_the_same_rules() {
    let settings = "\u{feff}{\r\n  // mine\r\n  \"permissions\": { \"deny\": [\"Read(*.db)\",] }\r\n}\r\n";
    assert_eq!(scratch("claude", &[("home/.claude/settings.json", settings)]).readable(&FILES), ONLY_OPEN);
}

#[test]
fn a_projects_rule_holds_in_a_workspace_below_it() {
    let settings = r#"{ "permissions": { "deny": ["Read(./shut/b.db)"] } }"#;
    let mut scratch = scratch("claude", &[("w/.claude/settings.local.json", settings)]);
    scratch.choose("w/shut");
    scratch.fill(&["c"]);
    assert_eq!(scratch.readable(&["b.db", "c"]), ["c"]);
}

#[test]
fn an_administrators_rule_holds_whatever_the_user_allows() {
    let mut scratch = scratch(
        "qwen",
        &[
            ("system.json", r#"{ "permissions": { "deny": ["read_file(*.db)"] } }"#),
            ("home/.qwen/settings.json", r#"{ "permissions": { "allow": ["Read"], "deny": [] } }"#),
        ],
    );
    scratch.machine.set_variable("QWEN_CODE_SYSTEM_SETTINGS_PATH", scratch.root.join("system.json"));
    assert_eq!(scratch.readable(&FILES), ONLY_OPEN);
}

#[test]
fn settings_that_cannot_be_used_stop_all_reading_and_are_named() {
    for settings in ["{ \"permissions\": ", r#"{ "permissions": { "deny": "Read" } }"#, "[]"] {
        let answer = scratch("claude", &[("home/.claude/settings.json", settings)]).read("open/a");
        assert!(answer.contains("settings.json"), "{answer}");
        assert!(!answer.contains("WORD"), "{answer}");
    }
}

#[test]
fn an_ignore_file_that_the_settings_name_holds() {
    let settings = r#"{ "context": { "fileFiltering": { "customIgnoreFilePaths": ["mine.txt"] } } }"#;
    let scratch = scratch("gemini", &[("home/.gemini/settings.json", settings), ("w/mine.txt", "shut/\r\n")]);
    assert_eq!(scratch.readable(&FILES), ONLY_OPEN);
}

#[test]
fn qwens_own_ignore_files_hold() {
    for name in ["w/.qwenignore", "w/.agentignore"] {
        assert_eq!(scratch("qwen", &[(name, "*.db")]).readable(&FILES), ONLY_OPEN, "{name}");
    }
}

#[test]
fn a_tool_that_is_excluded_or_not_listed_is_refused() {
    for settings in [r#"{ "tools": { "exclude": ["grep_search"] } }"#, r#"{ "tools": { "core": ["ReadFileTool"] } }"#] {
        let scratch = scratch("gemini", &[("home/.gemini/settings.json", settings)]);
        assert!(scratch.grep().contains("does not allow this call"), "{settings}");
        assert!(scratch.read("open/a").contains("WORD"), "{settings}");
    }
}

#[test]
fn the_strongest_policy_that_matches_decides() {
    let about_db = "argsPattern = '\\.db\"'";
    for (users, projects, expected) in [
        (policy("deny", 1, about_db), String::new(), ONLY_OPEN),
        (policy("ask_user", 1, "argsPattern = '\"file_path\":\"shut'"), String::new(), ONLY_OPEN),
        (policy("deny", 1, "") + &policy("allow", 2, "argsPattern = 'open'"), String::new(), ONLY_OPEN),
        (policy("deny", 1, "modes = ['plan']"), String::new(), &FILES[..]),
        (policy("deny", 1, about_db), policy("allow", 999, ""), ONLY_OPEN),
        (String::new(), policy("deny", 1, about_db), ONLY_OPEN),
    ] {
        let files = [("home/.gemini/policies/a.toml", &*users), ("w/.gemini/policies/a.toml", &*projects)];
        let scratch = scratch("gemini", &files);
        let readable: Vec<_> = FILES.into_iter().filter(|name| scratch.read(name).contains("WORD")).collect();
        assert_eq!(readable, expected, "{users}{projects}");
    }
}

#[test]
fn a_policy_with_a_pattern_that_cannot_be_used_stops_all_reading() {
    let rule = policy("deny", 1, "argsPattern = '(?!open)'");
    let answer = scratch("gemini", &[("home/.gemini/policies/a.toml", &rule)]).read("open/a");
    assert!(answer.contains("a.toml has a rule that cannot be used"), "{answer}");
}
