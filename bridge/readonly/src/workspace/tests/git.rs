//! Real git says what is ignored.
#![cfg(unix)]

use std::process::{Command, Output};

use crate::workspace::fake::Scratch;

const FILES: [&str; 3] = ["open", "shut", "sub/shut"];
const NAMING: &str = "[core]\nexcludesFile = ~/rules\n";

fn git(scratch: &Scratch, folder: &str, arguments: &str) -> Output {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &scratch.machine.user_home);
    command.envs(&scratch.machine.variables).current_dir(scratch.root.join(folder));
    command.args(["-c", "user.name=n", "-c", "user.email=n@example.com", "-c", "protocol.file.allow=always"]);
    command.args(arguments.split(' ')).output().unwrap()
}

fn run(scratch: &Scratch, folder: &str, arguments: &str) {
    let output = git(scratch, folder, arguments);
    assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
}

/// A repository `w` on the branch `work/a`, and `~/rules`, which ignores `shut`.
fn repository(saved: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new(saved);
    scratch.write("home/rules", "shut\n");
    scratch.write("home/naming", NAMING);
    run(&scratch, "w", "init --initial-branch work/a");
    run(&scratch, "w", "remote add origin https://example.com/team/app");
    scratch.fill(&FILES);
    scratch
}

/// Asserts that we agree with git on each of `names`, and returns how many it ignores.
#[track_caller]
fn ignored_count(scratch: &Scratch, names: &[&str]) -> usize {
    let is_kept = |name: &&str| {
        let path = scratch.workspace.join(name);
        let folder = path.parent().unwrap().to_str().unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        let code = git(scratch, folder, &format!("check-ignore --no-index {name}")).status.code();
        assert!(matches!(code, Some(0 | 1)), "git failed on {name}");
        code == Some(1)
    };
    let kept: Vec<_> = names.iter().copied().filter(is_kept).collect();
    assert_eq!(scratch.readable(names), kept);
    names.len() - kept.len()
}

#[test]
fn the_excludes_file_is_found_as_git_finds_it() {
    let own = "home/.gitconfig";
    let cases: &[(&[(&str, &str)], usize)] = &[
        (&[], 0),
        (&[(own, NAMING)], 2),
        (&[("gitconfig", NAMING)], 2),
        (&[("home/.config/git/config", NAMING)], 2),
        (&[("w/.git/config", NAMING)], 2),
        (&[("home/.config/git/ignore", "/shut")], 1),
        (&[("home/.config/git/ignore", "shut"), (own, "[core]\nexcludesFile =")], 0),
        (&[(own, NAMING), ("w/.git/config", "[core]\nexcludesFile = /dev/null")], 0),
        (&[(own, NAMING), ("w/sub/.gitignore", "!shut")], 1),
        (
            &[(own, "\u{feff}[Core] # mine\r\n\tEXCLUDESFILE = \"~/my #rules\" ; why\r\n"), ("home/my #rules", "shut")],
            2,
        ),
        (&[(own, "[core]\nexcludesfile = ~/ru\\\nles")], 2),
        (&[(own, "[core]\nexcludesFile = local"), ("w/local", "sub/")], 1),
        (&[(own, "[other]\nexcludesFile = ~/rules\n[core \"sub\"]\nexcludesFile = ~/rules")], 0),
        (&[(own, "[include]\npath = absent\npath = a/first"), ("home/a/first", "[include]\npath = ../naming")], 2),
        (&[(own, "[include]\npath = naming\n[core]\nexcludesFile = ~/absent")], 0),
        (&[(own, "[includeIf \"gitdir:ROOT/w/\"]\npath = ~/naming")], 2),
        (&[(own, "[includeif \"gitdir:w/.git\"]\npath = naming")], 2),
        (&[(own, "[includeIf \"gitdir:W/\"]\npath = naming")], 0),
        (&[(own, "[includeIf \"gitdir/i:W/\"]\npath = naming")], 2),
        (&[("gitconfig", "[includeIf \"gitdir:./w/\"]\npath = home/naming")], 2),
        (&[(own, "[includeIf \"onbranch:work/\"]\npath = naming")], 2),
        (&[(own, "[includeIf \"onbranch:main\"]\npath = naming")], 0),
        (&[(own, "[includeIf \"hasconfig:remote.*.url:https://example.com/team/**\"]\npath = naming")], 2),
        (&[(own, "[includeIf \"hasconfig:remote.*.url:https://example.com/*\"]\npath = naming")], 0),
        (&[("w/.git/config", "[core]\nignoreCase = true"), ("w/.gitignore", "SHUT")], 2),
    ];
    for (saved, expected) in cases {
        println!("{saved:?}");
        assert_eq!(ignored_count(&repository(saved), &FILES), *expected);
    }
}

#[test]
fn gits_variables_come_from_the_machine() {
    let cases: &[(&[(&str, &str)], usize)] = &[
        (&[("GIT_CONFIG_GLOBAL", "ROOT/home/naming")], 2),
        (&[("GIT_CONFIG_SYSTEM", "ROOT/home/naming")], 2),
        (&[("GIT_CONFIG_SYSTEM", "ROOT/home/naming"), ("GIT_CONFIG_NOSYSTEM", "1")], 0),
        (&[("XDG_CONFIG_HOME", "ROOT/xdg")], 2),
        (&[("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "core.excludesFile"), ("GIT_CONFIG_VALUE_0", "~/rules")], 2),
        (
            &[
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "includeIf.gitdir:w/.git.path"),
                ("GIT_CONFIG_VALUE_0", "~/naming"),
            ],
            2,
        ),
    ];
    for (variables, expected) in cases {
        let mut scratch = repository(&[("xdg/git/ignore", "shut")]);
        for (name, value) in *variables {
            scratch.machine.set_variable(name, value.replace("ROOT", scratch.root.to_str().unwrap()));
        }
        assert_eq!(ignored_count(&scratch, &FILES), *expected, "{variables:?}");
    }
}

#[test]
fn a_worktree_has_the_shared_rules_and_its_own() {
    let mut scratch = repository(&[("w/.git/info/exclude", "/shut")]);
    run(&scratch, "w", "commit --allow-empty --message first");
    run(&scratch, "w", "worktree add ../tree");
    scratch.choose("tree");
    scratch.fill(&FILES);
    assert_eq!(ignored_count(&scratch, &FILES), 1);
    run(&scratch, "tree", "config extensions.worktreeConfig true");
    run(&scratch, "tree", "config --worktree core.excludesFile ~/rules");
    assert_eq!(ignored_count(&scratch, &FILES), 2);
}

#[test]
fn a_submodule_and_a_nested_repository_have_rules_of_their_own() {
    let scratch = repository(&[("w/.gitignore", "open")]);
    run(&scratch, "w", "commit --allow-empty --message first");
    run(&scratch, "w", &format!("submodule add {} module", scratch.workspace.display()));
    run(&scratch, "w", "init nested");
    let names = ["open", "shut", "module/open", "module/shut", "nested/open", "nested/shut"];
    scratch.fill(&names);
    for folder in ["w/module", "w/nested"] {
        run(&scratch, folder, "config core.excludesFile ~/rules");
    }
    assert_eq!(ignored_count(&scratch, &names), 3);
}

#[test]
fn patterns_mean_what_they_do_to_git() {
    let scratch = repository(&[("w/.gitignore", "{{name}}/a\n{b,c}\nd{\nlog[[:digit:]]\n\\#e\n")]);
    let names = ["{{name}}/a", "name/a", "b", "{b,c}", "d{", "log1", "logd", "#e"];
    scratch.fill(&names);
    assert_eq!(ignored_count(&scratch, &names), 5);
}

#[test]
fn a_config_that_git_refuses_refuses_here_too() {
    for (config, reason) in [("[core", "is not valid git config"), ("[include]\npath = .gitconfig", "in a circle")] {
        let scratch = repository(&[]);
        scratch.write("home/.gitconfig", config);
        assert!(!git(&scratch, "w", "status").status.success());
        assert!(scratch.grep().contains(reason), "{}", scratch.grep());
    }
}
