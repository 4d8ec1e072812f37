use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Tools, open, paths, search::Search};
use crate::machine::{Machine, os::Os};

/// A folder that holds `files`, and its real path.
fn folder(files: &[(&str, &str)]) -> (TempDir, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let root = dunce::canonicalize(scratch.path()).unwrap();
    for (name, content) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), content).unwrap();
    }
    (scratch, root)
}

fn tools() -> Tools {
    Tools::new(Machine::new(Os::CURRENT, "/nowhere".into(), [("PATH", "")]), None)
}

/// The text or the error, with paths from the workspace.
fn call(workspace: &Path, tool: &str, input: Value) -> String {
    let tools = tools();
    tools.open("s", workspace.to_owned());
    let answer: Value =
        serde_json::from_str(&tools.answer(&json!({ "session": "s", "tool": tool, "input": input }).to_string()))
            .unwrap();
    let text = answer["text"].as_str().or(answer["error"].as_str()).unwrap();
    text.replace(&format!("{}{}", workspace.display(), std::path::MAIN_SEPARATOR), "").replace('\\', "/")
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
    let (_scratch, workspace) = folder(&files);
    for (name, reason) in held.into_iter().chain([("notes", "private key")]) {
        let read = call(&workspace, "read", json!({ "filePath": name }));
        assert!(read.contains(reason), "{name}: {read}");
        assert!(!call(&workspace, "grep", json!({ "pattern": "WORD", "path": name })).contains("WORD"), "{name}");
    }
    assert!(call(&workspace, "grep", json!({ "pattern": "WORD", "path": "build/deep" })).contains("git ignores"));
    assert_eq!(
        call(&workspace, "grep", json!({ "pattern": "WORD", "include": "*" })),
        ".docker/Dockerfile:1: WORD\n.env.example:1: WORD\nweb/env.rs:1: WORD"
    );
    assert_eq!(call(&workspace, "read", json!({ "file_path": "web" })), "1: .gitignore\n2: env.rs\n(2 lines in all)");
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
    let (_scratch, workspace) = folder(&files);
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
        assert_eq!(call(&workspace, tool, input.clone()), expected, "{input}");
    }
    assert!(call(&workspace, "grep", json!({ "pattern": "filler" })).ends_with("Narrow the path or the pattern.)"));
    assert!(call(&workspace, "grep", json!({ "pattern": "one\\s+two" })).starts_with("Nothing found"));
    assert!(call(&workspace, "read", json!({ "filePath": ".." })).contains("is not in the workspace"));
}

#[test]
fn a_pattern_that_backtracks_elsewhere_ends_and_a_stop_is_heeded() {
    let (_scratch, workspace) = folder(&[("prose", &format!("{}!\n", "some plain words ".repeat(9000)))]);
    assert!(call(&workspace, "grep", json!({ "pattern": r"^(\w+\s?)*$" })).starts_with("Nothing found"));
    let stopped = Search { workspace: &workspace, start: ".", files: "", must_stop: &|| true };
    assert_eq!(stopped.grep("plain").unwrap(), "(The search stopped early. Narrow the path or the pattern.)");
}

#[test]
fn a_cancel_stops_the_searches_that_follow_it_until_the_next_prompt() {
    let ((_scratch, workspace), tools) = (folder(&[("a", "word")]), tools());
    tools.open("s", workspace);
    for (is_cancelled, sign) in [(true, "stopped early"), (false, "a:1: word")] {
        tools.set_cancelled("s", is_cancelled);
        assert!(tools.answer(r#"{"session":"s","tool":"grep","input":{"pattern":"word"}}"#).contains(sign));
    }
}

#[test]
fn odd_input_is_refused_and_tells_nothing_of_the_outside() {
    let (_scratch, root) = folder(&[(".docker/config.json", "WORD"), (".docker/a", "WORD"), ("there/a", "")]);
    let workspace = root.join(".docker");
    assert_eq!(call(&workspace, "grep", json!({ "pattern": "WORD" })), "a:1: WORD");
    let through = |name: &str| call(&workspace, "read", json!({ "filePath": format!("../{name}/../.docker/a") }));
    assert_eq!(through("there"), through("absent"));
    let nested = "{a,b".repeat(95) + &"}".repeat(95);
    assert!(call(&workspace, "glob", json!({ "pattern": nested })).contains("the glob cannot be used"));
}

#[cfg(unix)]
#[test]
fn rules_that_never_end_are_not_read() {
    crate::process::fake::in_time(|| {
        let (_scratch, root) = folder(&[("a", "WORD"), ("odd/b", "WORD")]);
        std::os::unix::fs::symlink("/dev/zero", root.join("odd/.gitignore")).unwrap();
        assert_eq!(call(&root, "grep", json!({ "pattern": "WORD" })), "a:1: WORD");
        assert_eq!(call(&root, "read", json!({ "filePath": "." })), "1: a\n(1 lines in all)");
        assert!(call(&root.join("odd"), "read", json!({ "filePath": "b" })).contains("not a regular file"));
    });
}

#[test]
fn no_folder_of_credentials_is_a_workspace() {
    let projects = ["home/code/app", "home/.config/nvim", "home/.codex/worktrees/a", "elsewhere"];
    let refused =
        ["", "home", "home/.ssh", "home/.ssh/a", "home/.config", "home/.config/gh", "home/.codex", "elsewhere/.git"];
    let (_scratch, root) = folder(&[]);
    for path in projects.iter().chain(&refused) {
        fs::create_dir_all(root.join(path)).unwrap();
        let opened = open(&root.join(path).to_string_lossy(), &root.join("home"));
        assert_eq!(opened.is_ok(), projects.contains(path), "{path}");
    }
}

#[test]
fn a_windows_path_on_another_server_is_known_by_its_text() {
    for (path, workspace, expected) in [
        (r"\\server\share\a", r"C:\w", true),
        ("//server/share", r"C:\w", true),
        (r"\\?\UNC\server\share", r"C:\w", true),
        (r"\??\UNC\server\share", r"C:\w", true),
        (r"\\.\pipe\a", r"C:\w", true),
        (r"\\other\share\w", r"\\?\UNC\server\share\w", true),
        (r"\\Server\share\w\a", r"\\?\UNC\server\share\w", false),
        (r"\\wsl$\Debian\home\a", r"\\?\UNC\wsl$\Debian\home", false),
        (r"C:\w\a", r"C:\w", false),
        ("src/a", r"\\server\share", false),
    ] {
        assert_eq!(paths::is_on_another_server(path, workspace), expected, "{path}");
    }
}
