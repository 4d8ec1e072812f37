mod git;
mod held_back;

use std::fs;

use serde_json::json;

use super::{fake::Scratch, open, search::Search, view::View};

/// A workspace that holds `files`.
fn workspace(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new(&[]);
    for (name, content) in files {
        scratch.write(&format!("w/{name}"), content);
    }
    scratch
}

#[test]
fn credentials_and_ignored_files_reach_no_tool_and_the_model_is_told_why() {
    let key = format!("WORD\n-----BEGIN EC {}-----\n{}\n", "PRIVATE KEY", "Ab1+".repeat(16));
    let held = [
        (".envrc", "credentials"),
        (".env-production", "credentials"),
        ("web/.npmrc", "credentials"),
        ("id_rsa", "credentials"),
        (".git/config", "credentials"),
        (".docker/config.json", "credentials"),
        ("local.json", "git ignores"),
        ("build/deep/out.js", "git ignores"),
        ("web/cache.txt", "git ignores"),
    ];
    let mut files = Vec::from(held.map(|(name, _)| (name, "WORD")));
    files.extend([
        (".gitignore", "\u{feff}local.json\r\n# mine\r\n\r\n/build/\r\n"),
        ("web/.gitignore", "cache.*"),
        ("notes", &key),
    ]);
    files.extend([(".env.example", "WORD"), ("web/env.rs", "WORD"), (".docker/Dockerfile", "WORD")]);
    let scratch = workspace(&files);
    for (name, reason) in held.into_iter().chain([("notes", "private key")]) {
        let read = scratch.call("read", json!({ "filePath": name }));
        assert!(read.contains(reason), "{name}: {read}");
        assert!(!scratch.call("grep", json!({ "pattern": "WORD", "path": name })).contains("WORD"), "{name}");
    }
    assert!(scratch.call("grep", json!({ "pattern": "WORD", "path": "build/deep" })).contains("git ignores"));
    assert_eq!(
        scratch.call("grep", json!({ "pattern": "WORD", "include": "*" })),
        ".docker/Dockerfile:1: WORD\n.env.example:1: WORD\nweb/env.rs:1: WORD"
    );
    assert_eq!(scratch.call("read", json!({ "file_path": "web" })), "1: .gitignore\n2: env.rs\n(2 lines in all)");
}

#[test]
fn each_tool_finds_what_was_asked_however_the_file_was_saved() {
    let long = format!("{}needle\n", "filler line\n".repeat(20_000));
    let files = [
        ("a.txt", "\u{feff}one\r\ntwo\r\n\r\nfour"),
        ("src/b.rs", &long),
        ("src/c/d.rs", "\0one"),
        ("node_modules/e.rs", "one"),
    ];
    let scratch = workspace(&files);
    for (tool, input, expected) in [
        ("read", json!({ "filePath": "a.txt", "offset": null }), "1: one\n2: two\n3: \n4: four\n(4 lines in all)"),
        ("read", json!({ "file_path": "a.txt", "offset": 2, "limit": 1 }), "2: two\n(4 lines in all)"),
        ("read", json!({ "filePath": "src/c/d.rs" }), "src/c/d.rs is not a text file"),
        ("glob", json!({ "pattern": "*.{rs,md}", "path": "" }), "src/b.rs\nsrc/c/d.rs"),
        ("glob", json!({ "pattern": "src/*.rs" }), "src/b.rs"),
        ("glob", json!({ "pattern": "**/d.rs", "path": "src" }), "src/c/d.rs"),
        ("grep", json!({ "pattern": "^(one|two)$", "include": "" }), "a.txt:1: one\na.txt:2: two"),
        ("grep", json!({ "pattern": "needle" }), "src/b.rs:20001: needle"),
        ("grep", json!({ "pattern": "one", "path": "node_modules" }), "node_modules/e.rs:1: one"),
    ] {
        assert_eq!(scratch.call(tool, input.clone()), expected, "{input}");
    }
    assert!(scratch.call("grep", json!({ "pattern": "filler" })).ends_with("Narrow the path or the pattern.)"));
    assert!(scratch.call("grep", json!({ "pattern": "one\\s+two" })).starts_with("Nothing found"));
    assert!(scratch.call("read", json!({ "filePath": ".." })).contains("is not in the workspace"));
}

#[test]
fn a_pattern_that_backtracks_elsewhere_ends_and_a_stop_is_heeded() {
    let scratch = workspace(&[("prose", &format!("{}!\n", "some plain words ".repeat(9000)))]);
    assert!(scratch.call("grep", json!({ "pattern": r"^(\w+\s?)*$" })).starts_with("Nothing found"));
    let view = View::new(&scratch.workspace, &scratch.machine, None).unwrap();
    let stopped = Search { view: &view, start: ".", files: "", must_stop: &|| true };
    assert_eq!(stopped.grep("plain").unwrap(), "(The search stopped early. Narrow the path or the pattern.)");
}

#[test]
fn a_cancel_stops_the_searches_that_follow_it_until_the_next_prompt() {
    let scratch = workspace(&[("a", "word")]);
    let workspaces = scratch.workspaces();
    let grep = || scratch.call_in(&workspaces, "grep", json!({ "pattern": "word" }));
    workspaces.set_cancelled("s", true);
    assert!(grep().contains("stopped early"));
    workspaces.set_cancelled("s", false);
    assert_eq!(grep(), "a:1: word");
}

#[test]
fn a_closed_session_reads_nothing() {
    let scratch = workspace(&[("a", "word")]);
    let workspaces = scratch.workspaces();
    workspaces.close("s");
    assert_eq!(scratch.call_in(&workspaces, "read", json!({ "filePath": "a" })), "this session has no workspace");
}

#[test]
fn input_that_does_not_fit_is_refused_with_the_cause() {
    let scratch = workspace(&[("a", "word")]);
    assert_eq!(scratch.call("grep", json!({})), "the input does not fit the tool: missing field `pattern`");
    assert_eq!(scratch.call("read", json!({ "filePath": "a", "offset": -1 })), "`offset` cannot be negative");
}

#[test]
fn a_wrong_pattern_is_refused_with_its_own_fault_and_no_other() {
    let scratch = workspace(&[("a", "word")]);
    let cases = [("(", "unclosed group"), ("(?=w)", "look-around"), (r"(w)\1", "backreferences")];
    for (pattern, own_fault) in cases {
        let answer = scratch.call("grep", json!({ "pattern": pattern }));
        for (_, fault) in cases {
            assert_eq!(answer.contains(fault), fault == own_fault, "{answer}");
        }
    }
}

#[test]
fn odd_input_is_refused_and_tells_nothing_of_the_outside() {
    let mut scratch = workspace(&[(".docker/config.json", "WORD"), (".docker/a", "WORD"), ("there/a", "")]);
    scratch.choose("w/.docker");
    assert_eq!(scratch.call("grep", json!({ "pattern": "WORD" })), "a:1: WORD");
    let through = |name: &str| scratch.call("read", json!({ "filePath": format!("../{name}/../.docker/a") }));
    assert_eq!(through("there"), through("absent"));
    let nested = "{a,b".repeat(95) + &"}".repeat(95);
    assert!(scratch.call("glob", json!({ "pattern": nested })).contains("the glob cannot be used"));
}

#[cfg(unix)]
#[test]
fn rules_that_never_end_are_not_read() {
    dexly_base::process::fake::in_time(|| {
        let scratch = workspace(&[("a", "WORD"), ("odd/b", "WORD")]);
        std::os::unix::fs::symlink("/dev/zero", scratch.workspace.join("odd/.gitignore")).unwrap();
        assert_eq!(scratch.readable(&["a", "odd/b"]), ["a"]);
        assert!(scratch.read("odd/b").contains("not a regular file"));
    });
}

#[test]
fn no_folder_of_credentials_is_a_workspace() {
    let projects = ["home/code/app", "home/.config/nvim", "home/.codex/worktrees/a", "elsewhere"];
    let refused =
        ["", "home", "home/.ssh", "home/.ssh/a", "home/.config", "home/.config/gh", "home/.codex", "elsewhere/.git"];
    let scratch = Scratch::new(&[]);
    let root = &scratch.root;
    for path in projects.iter().chain(&refused) {
        fs::create_dir_all(root.join(path)).unwrap();
        let opened = open(&root.join(path).to_string_lossy(), &root.join("home"));
        assert_eq!(opened.is_ok(), projects.contains(path), "{path}");
    }
}
