//! Folders, report files and exit codes, through the command itself.

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

const PASSES: &str = include_str!("../examples/passes.jsonl");
const FAILS: &str = include_str!("../examples/fails.jsonl");

struct Project(TempDir);

struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    fn run(&self, line: &str) -> Run {
        self.run_on(line, Stdio::null())
    }

    fn run_on(&self, line: &str, input: Stdio) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dexly-conformance"));
        let output = command.args(line.split(' ')).current_dir(&self.0).stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap().replace(std::path::MAIN_SEPARATOR, "/");
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

#[test]
fn a_folder_is_checked_in_order_and_what_is_skipped_is_named() {
    let logs = [("d/z.LOG", PASSES), ("d/a/b.jsonl", FAILS), ("d/m.json", PASSES)];
    let project = Project::with(&[&logs[..], &[("d/notes.md", "Notes"), ("d/.git/x.json", "{}")]].concat());
    let run = project.run("check d");
    let totals: Vec<_> = run.stdout.lines().filter(|line| line.contains(" messages, ")).collect();
    let expected = [
        "d/a/b.jsonl: 11 messages, 1 violation, 0 notices",
        "d/m.json: 11 messages, 0 violations, 0 notices",
        "d/z.LOG: 11 messages, 0 violations, 0 notices",
    ];
    assert_eq!(totals, expected);
    assert!(run.stderr.contains("d/.git was skipped: it is hidden"), "{}", run.stderr);
    assert!(run.stderr.contains("d/notes.md was skipped: its name"), "{}", run.stderr);
    assert_eq!(run.code, 1);
}

#[test]
fn a_folder_with_no_logs_is_an_error_even_beside_a_good_log() {
    let project = Project::with(&[("other/notes.md", ""), ("good.jsonl", PASSES)]);
    fs::create_dir(project.0.path().join("empty")).unwrap();
    for folder in ["empty", "other"] {
        let run = project.run(&format!("check good.jsonl {folder}"));
        assert!(run.stderr.contains(&format!("error: {folder} has no logs")), "{}", run.stderr);
        assert_eq!(run.code, 2);
    }
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_is_read_once_and_a_broken_link_is_an_error() {
    let project = Project::with(&[("d/a.jsonl", PASSES)]);
    std::os::unix::fs::symlink(".", project.0.path().join("d/loop")).unwrap();
    let run = project.run("check d");
    assert_eq!(run.stdout.lines().count(), 1);
    assert!(run.stderr.contains("d/loop was skipped"), "{}", run.stderr);
    assert_eq!(run.code, 0);

    std::os::unix::fs::symlink("absent", project.0.path().join("d/broken")).unwrap();
    assert_eq!(project.run("check d").code, 2);
}

#[test]
fn both_reports_are_written_beside_the_text_and_are_no_input_of_the_next_run() {
    let project = Project::with(&[("d/a.jsonl", FAILS)]);
    for _ in 0..2 {
        let run = project.run("check d --json d/report.json --junit new/report.xml");
        assert!(run.stdout.starts_with("d/a.jsonl:3: violation: "), "{}", run.stdout);
        assert_eq!(run.code, 1);
        assert_eq!(project.json("d/report.json")["files"].as_array().unwrap().len(), 1);
        assert!(project.read("new/report.xml").contains(r#"tests="1" failures="1" errors="0""#));
    }
}

#[test]
fn an_error_replaces_an_earlier_green_report() {
    let project = Project::with(&[("a.jsonl", PASSES)]);
    for (command, cause) in [
        ("check REPORTS absent.jsonl", "cannot read absent.jsonl"),
        ("check REPORTS --schema absent.json a.jsonl", "absent.json"),
        ("replay REPORTS --dexly absent a.jsonl", "--dexly"),
        ("probe REPORTS -- no-such-agent", "neither on PATH"),
    ] {
        let reports = "--json r.json --junit r.xml";
        assert_eq!(project.run(&format!("check {reports} a.jsonl")).code, 0);
        assert_eq!(project.json("r.json")["conforms"], true);
        assert_eq!(project.run(&command.replace("REPORTS", reports)).code, 2, "{command}");
        assert_eq!(project.json("r.json")["conforms"], false, "{command}");
        assert!(project.read("r.xml").contains(r#"errors="1""#), "{command}");
        assert!(project.read("r.xml").contains(cause), "{command}");
    }
}

#[test]
fn a_report_replaces_no_input_and_needs_a_path_that_can_be_written() {
    let project = Project::with(&[("d/a.jsonl", PASSES), ("d/b.jsonl", PASSES)]);
    for (command, cause) in [
        ("check --json d/../d/a.jsonl d/a.jsonl", "this run uses that file"),
        ("check --json d/a.jsonl d", "no earlier report"),
        ("check --junit d/a.jsonl d/b.jsonl", "no earlier report"),
        ("check --json r --junit ./r d", "its own file"),
        ("check --json d/a.jsonl/r d", "d/a.jsonl/r: "),
        ("check --json d d/a.jsonl", "d: "),
        ("probe --json p --record p -- no-such-agent", "this run uses that file"),
    ] {
        let run = project.run(command);
        assert!(run.stderr.starts_with("error: cannot write the report to "), "{command}: {}", run.stderr);
        assert!(run.stderr.contains(cause), "{command}: {}", run.stderr);
        assert_eq!(run.code, 2, "{command}");
        assert_eq!(project.read("d/a.jsonl"), PASSES, "{command}");
    }
}

#[test]
fn two_reports_with_one_name_leave_no_file() {
    let project = Project::with(&[("a.jsonl", PASSES)]);
    assert_eq!(project.run("check a.jsonl --junit x.out --json x.out").code, 2);
    assert!(!project.0.path().join("x.out").exists());
}

#[cfg(unix)]
#[test]
fn replay_names_the_log_and_the_program_that_is_no_host() {
    let project = Project::with(&[("a.jsonl", PASSES)]);
    let program = which::which("true").unwrap().display().to_string();
    let run = project.run(&format!("replay --dexly {program} a.jsonl"));
    let expected =
        format!("error: cannot replay a.jsonl: {program} did not act as a host: it ended without an answer;");
    assert!(run.stderr.starts_with(&expected), "{}", run.stderr);
    assert_eq!(run.code, 2);
}

#[test]
fn mock_holds_the_client_to_the_schema_that_is_named() {
    let mut schema: Value = serde_json::from_str(include_str!("../../schema/vendor/acp/schema.json")).unwrap();
    schema["$defs"]["NewSessionRequest"]["required"].as_array_mut().unwrap().push("owner".into());
    let entries = PASSES.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let client: String =
        entries.filter(|entry| entry["from"] == "client").map(|entry| format!("{}\n", entry["message"])).collect();
    let project = Project::with(&[("a.jsonl", PASSES), ("client", &client), ("new.json", &schema.to_string())]);
    let input = || fs::File::open(project.0.path().join("client")).unwrap().into();

    let pinned = project.run_on("mock a.jsonl", input());
    assert_eq!(pinned.code, 0, "{}", pinned.stderr);
    let named = project.run_on("mock --schema new.json a.jsonl", input());
    assert!(named.stderr.contains("session/new: /params/owner is required and missing"), "{}", named.stderr);
    assert_eq!(named.code, 1);
}
