use crate::workspace::fake::Scratch;

const KINDS: [&str; 7] =
    [".gitignore", ".cursorignore", ".aiignore", ".aiexclude", ".geminiignore", ".codexignore", ".ignore"];
const FILES: [&str; 2] = ["sub/open", "sub/shut/a"];
const HEAD: &str = "ref: refs/heads/main\n";

fn scratch(saved: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new(saved);
    scratch.fill(&FILES);
    scratch
}

#[test]
fn each_kind_of_ignore_file_holds_in_a_folder_in_the_workspace_and_above_it() {
    assert_eq!(scratch(&[]).readable(&FILES), FILES);
    for kind in KINDS {
        for (folder, pattern) in [("w/sub/", "/shut/"), ("w/", "sub/shut"), ("", "/w/*/shut/*")] {
            let text = format!("\u{feff}# mine\r\n\r\n{pattern}\r\n");
            let mut scratch = scratch(&[(&format!("{folder}{kind}"), &text)]);
            scratch.machine.user_home = "/nowhere".into();
            assert_eq!(scratch.readable(&FILES), ["sub/open"], "{folder}{kind}");
            assert!(scratch.read("sub/shut/a").contains(kind), "{folder}{kind}");
            scratch.choose("w/sub/shut");
            assert_eq!(scratch.readable(&["a"]), [""; 0], "{folder}{kind}");
        }
    }
}

#[test]
fn an_exception_holds_only_within_its_own_kind() {
    // A folder for each kind of exception, so that one search covers them all.
    let excepted_by = |kind: &str| format!("by{kind}/shut/a");
    let excepted = KINDS.map(excepted_by);
    let mut names = vec!["open"];
    names.extend(excepted.iter().map(String::as_str));
    for holding in KINDS {
        let scratch = Scratch::new(&[(&format!("w/{holding}"), "a")]);
        scratch.fill(&names);
        for excepting in KINDS {
            scratch.write(&format!("w/by{excepting}/{excepting}"), "!a");
        }
        assert_eq!(scratch.readable(&names), ["open", &excepted_by(holding)], "{holding}");
    }
}

#[test]
fn an_agents_ignore_file_holds_in_a_repository_below_it() {
    let scratch = scratch(&[(".aiignore", "shut"), ("w/.git/HEAD", HEAD), ("w/sub/.git/HEAD", HEAD)]);
    assert_eq!(scratch.readable(&FILES), ["sub/open"]);
}

#[test]
fn a_git_folder_that_is_no_repository_ends_no_rules() {
    let scratch = scratch(&[("w/.git/HEAD", HEAD), ("w/.gitignore", "shut"), ("w/sub/.git/left", "")]);
    assert_eq!(scratch.readable(&FILES), ["sub/open"]);
}

#[test]
fn a_folder_that_is_written_with_backslashes_is_held_back_and_the_rest_is_read() {
    for kind in KINDS {
        let scratch = scratch(&[]);
        scratch.write(&format!("w/{kind}"), "sub\\shut\\\r\n!sub\\shut\\\r\n\\\r\n");
        assert_eq!(scratch.readable(&["sub/open", "sub/shut/a"]), ["sub/open"], "{kind}");
    }
}

#[test]
fn an_ignore_file_that_cannot_be_used_holds_back_its_folder_and_says_why() {
    let utf16: Vec<u8> = "shut\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, reason) in [
        ([b"\xff\xfe", &utf16[..]].concat(), "is not UTF-8"),
        ([b"other\n", &utf16[..]].concat(), "is not UTF-8"),
        (b"caf\xe9\n".to_vec(), "is not UTF-8"),
        (b"\nshut[z-a]\n".to_vec(), "line 2 of"),
        (b"shut[[:punct:]]".to_vec(), "line 1 of"),
    ] {
        for kind in KINDS {
            let scratch = scratch(&[("w/top", "WORD")]);
            scratch.write(&format!("w/sub/{kind}"), &content);
            assert_eq!(scratch.readable(&["top", "sub/open", "sub/shut/a"]), ["top"], "{kind}");
            for answer in [scratch.read("sub/open"), scratch.grep()] {
                assert!(answer.contains(reason) && answer.contains(kind), "{answer}");
                assert!(!answer.contains("shut"), "{answer}");
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn an_ignore_file_that_cannot_be_opened_is_not_an_empty_one() {
    for place in ["w/.gitignore", ".aiexclude", "home/.gitconfig", "home/.config/git/ignore"] {
        let scratch = scratch(&[("home/.config/git/other", "")]);
        std::os::unix::fs::symlink("gone", scratch.root.join(place)).unwrap();
        assert_eq!(scratch.readable(&FILES), [""; 0], "{place}");
        assert!(scratch.grep().contains("cannot be read"), "{place}");
    }
}

#[test]
fn a_home_of_dotfiles_that_ignores_everything_hides_only_what_it_names() {
    for (place, rules) in
        [("home/.gitignore", "*\n!.bashrc\nshut/"), ("home/.git/info/exclude", "/*\n!/.bashrc\nshut/")]
    {
        let mut scratch = Scratch::new(&[("home/.git/HEAD", HEAD), (place, rules)]);
        scratch.choose("home/code/app");
        scratch.fill(&FILES);
        assert_eq!(scratch.readable(&FILES), ["sub/open"], "{place}");
        scratch.choose("home/code/app/sub/shut");
        assert!(scratch.read("a").starts_with("git ignores the workspace"), "{place}");
    }
}

#[test]
fn a_repository_in_an_ignored_folder_is_a_workspace_of_its_own() {
    let mut scratch = scratch(&[("w/.git/HEAD", HEAD), ("w/.gitignore", "sub"), ("w/sub/shut/.git/HEAD", HEAD)]);
    assert_eq!(scratch.readable(&FILES), [""; 0]);
    scratch.choose("w/sub/shut");
    assert_eq!(scratch.readable(&["a"]), ["a"]);
}

#[test]
fn our_own_workspace_opens_in_an_ignored_folder() {
    let mut scratch = Scratch::new(&[("home/.ignore", "*")]);
    let workspace = scratch.machine.layout.web().join("agent").join("workspace");
    std::fs::create_dir_all(&workspace).unwrap();
    scratch.workspace = dunce::canonicalize(workspace).unwrap();
    assert_eq!(scratch.read("."), "(0 lines in all)");
}

#[test]
fn a_credentials_name_holds_higher_up_the_path_and_source_stays() {
    let held =
        ["sub/.env/production", "sub/.env.d/app/keys.js", "secrets/db.txt", "prod-credentials/eu/token", "a.env/b"];
    let source = [
        "src/env/production",
        "src/secrets/manager.ts",
        "packages/credentials/package.json",
        "secret-santa/people.json",
        ".env.example/production",
    ];
    let mut scratch = Scratch::new(&[]);
    let all = [held, source].concat();
    scratch.fill(&all);
    assert_eq!(scratch.readable(&all), source);
    for (workspace, file) in [("w/sub/.env", "production"), ("w/prod-credentials/eu", "token")] {
        scratch.choose(workspace);
        assert!(scratch.read(file).contains("may hold credentials"), "{workspace}");
    }
}

#[test]
fn a_hard_link_gives_no_content() {
    let scratch = Scratch::new(&[("outside", "WORD")]);
    std::fs::hard_link(scratch.root.join("outside"), scratch.workspace.join("inside")).unwrap();
    assert!(scratch.read("inside").contains("has a hard link"));
    assert!(scratch.grep().starts_with("Nothing found"));
    std::fs::remove_file(scratch.root.join("outside")).unwrap();
    assert_eq!(scratch.readable(&["inside"]), ["inside"]);
}

#[cfg(unix)]
#[test]
fn a_rule_holds_for_a_name_whose_accent_is_stored_apart() {
    let scratch = Scratch::new(&[("w/.aiignore", "r\u{e9}sum\u{e9}"), ("w/re\u{301}sume\u{301}", "WORD")]);
    assert_eq!(scratch.readable(&["re\u{301}sume\u{301}"]), [""; 0]);
}

#[cfg(unix)]
mod with_links_and_other_systems {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;
    use dexly_base::machine::os::Os;

    #[test]
    fn a_link_leads_to_nothing_that_is_held_back() {
        let scratch = scratch(&[("w/.aiignore", "shut")]);
        for (link, target) in [("file", "sub/shut/a"), ("folder", "sub/shut"), ("fine", "sub/open")] {
            symlink(target, scratch.workspace.join(link)).unwrap();
        }
        assert!(scratch.read("fine").starts_with("1: WORD"));
        for asked in ["file", "folder", "folder/a"] {
            assert!(scratch.read(asked).contains(".aiignore holds back"), "{asked}");
            let found = scratch.call("grep", json!({ "pattern": "WORD", "path": asked }));
            assert!(found.contains(".aiignore holds back"), "{asked}");
        }
    }

    #[test]
    fn a_workspace_that_has_become_a_link_is_not_followed() {
        let scratch = Scratch::new(&[("outside/a", "WORD")]);
        std::fs::remove_dir(&scratch.workspace).unwrap();
        symlink("outside", &scratch.workspace).unwrap();
        assert_eq!(scratch.readable(&["a"]), [""; 0]);
    }

    #[test]
    fn case_is_ignored_where_the_system_ignores_it() {
        let mut scratch = scratch(&[("w/.aiignore", "SHUT")]);
        scratch.machine.os = Os::Linux;
        assert_eq!(scratch.readable(&FILES), FILES);
        scratch.machine.os = Os::MacOs;
        assert_eq!(scratch.readable(&FILES), ["sub/open"]);
    }

    /// `//tmp/x` is another server to Windows, and a local path here, which shows that each link would be followed.
    #[test]
    fn on_windows_no_link_is_followed_to_a_server() {
        for (links, asked) in [
            (&[("file", "SERVER/sub/open")][..], "file"),
            (&[("folder", "SERVER/sub")], "folder/open"),
            (&[("first", "sub/../second"), ("second", "SERVER/sub")], "first/open"),
            (&[(".gitignore", "SERVER/sub/open")], "sub/shut/a"),
            (&[("sub/.git", "SERVER/sub/shut")], "sub/open"),
        ] {
            let mut scratch = scratch(&[]);
            let server = format!("/{}", scratch.workspace.display());
            for (link, target) in links {
                symlink(target.replace("SERVER", &server), scratch.workspace.join(link)).unwrap();
            }
            assert!(scratch.read(asked).starts_with("1: WORD"), "{links:?}");
            scratch.machine.os = Os::Windows;
            assert!(scratch.read(asked).contains("links to another server"), "{links:?}");
        }
    }

    #[test]
    fn on_windows_a_repository_names_no_file_on_a_server() {
        for saved in [
            ("w/sub/.git", "gitdir: /ROOT/elsewhere"),
            ("w/.git/config", "[include]\npath = /ROOT/elsewhere"),
            ("w/.git/config", "[core]\nexcludesFile = /ROOT/elsewhere"),
        ] {
            let mut scratch = scratch(&[("w/.git/HEAD", HEAD), saved]);
            assert_eq!(scratch.readable(&FILES), FILES, "{saved:?}");
            scratch.machine.os = Os::Windows;
            assert!(scratch.read("sub/open").contains("on another server"), "{saved:?}");
        }
    }
}

#[test]
fn a_token_in_ordinary_source_is_held_back_and_the_rest_is_read() {
    for token in [format!("sk-proj-{}", "a1B_".repeat(12)), format!("ghp_{}", "a1B".repeat(12))] {
        let source = format!("WORD task-{}\nWORD key = \"{token}\";\n", "a1".repeat(20));
        let scratch = Scratch::new(&[("w/main.rs", &source)]);
        let first_line = source.lines().next().unwrap();
        let expected = format!("1: {first_line}\n2: WORD key = \"[a token, held back]\";\n(2 lines in all)");
        assert_eq!(scratch.read("main.rs"), expected);
        assert_eq!(scratch.grep(), format!("main.rs:1: {first_line}"));
    }
}
