//! The user's graphical editor. Only a program that is known to be one is used: any other might run the file.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use super::{files, os::Os, system::Machine};
use crate::process::Launch;

/// Its name among the tools that `install` captures.
pub const TOOL: &str = "editor";

/// How an editor is told the line.
#[derive(Clone, Copy)]
enum LineSyntax {
    /// `--goto FILE:LINE`
    Goto,
    /// `FILE:LINE`
    Suffix,
    /// `--line LINE FILE`
    Option,
    /// `+LINE FILE`
    Plus,
    /// `-nLINE FILE`
    NotepadPlusPlus,
}

/// The commands, in the order in which they are looked for.
#[rustfmt::skip]
const EDITORS: &[(LineSyntax, &[&str])] = &[
    (LineSyntax::Goto, &["code", "cursor", "code-insiders", "codium", "code-oss", "windsurf"]),
    (LineSyntax::Suffix, &["zed", "zeditor", "subl", "sublime_text"]),
    (LineSyntax::Option, &[
        "idea", "webstorm", "pycharm", "phpstorm", "goland", "rustrover", "clion", "rider", "rubymine", "kate", "mate",
    ]),
    (LineSyntax::NotepadPlusPlus, &["notepad++"]),
    (LineSyntax::Plus, &["bbedit", "mvim", "gvim", "gnome-text-editor", "gedit", "geany", "emacs", "emacsclient"]),
];

/// Under `Applications`. These put no command on PATH until the user asks for one.
const MAC_COMMANDS: &[&str] = &[
    "Visual Studio Code.app/Contents/Resources/app/bin/code",
    "Cursor.app/Contents/Resources/app/bin/cursor",
    "Sublime Text.app/Contents/SharedSupport/bin/subl",
];
/// With these, Emacs stays in the terminal.
const TERMINAL_OPTIONS: &[&str] = &["-nw", "-t", "--tty", "--no-window-system"];
/// An editor loads such a file as a project, whose settings can name commands.
const PROJECT_EXTENSIONS: &[&str] = &["code-workspace", "sublime-project", "sublime-workspace", "ipr", "sln"];
/// From Cursor's `resources\app\bin\cursor.cmd` to the folder of its `.exe`.
const SCRIPT_DEPTH_LIMIT: usize = 4;

pub struct Editor {
    /// As in `EDITORS`.
    pub name: &'static str,
    program: PathBuf,
    syntax: LineSyntax,
}

impl Editor {
    /// The one that the terminal named at `install`, or that our own variables name, or else the first that is installed.
    pub fn find(machine: &Machine) -> Option<Self> {
        let named = machine.tools.get(TOOL).cloned().or_else(|| named_by_variables(machine));
        let commands = EDITORS.iter().flat_map(|(_, commands)| *commands);
        let on_path = commands.filter_map(|command| on_path(machine, command));
        named.into_iter().chain(on_path).chain(in_applications(machine)).find_map(Self::of_program)
    }

    fn of_program(program: PathBuf) -> Option<Self> {
        let stem = program.file_stem()?.to_str()?.to_lowercase();
        // JetBrains has `idea64.exe`, and VS Code `Code - Insiders.exe`.
        let stem = stem.trim_end_matches("64").replace(" - ", "-").replace("vscodium", "codium");
        let (syntax, commands) = EDITORS.iter().find(|(_, commands)| commands.contains(&stem.as_str()))?;
        let name = commands.iter().find(|command| **command == stem)?;
        Some(Self { name, program, syntax: *syntax })
    }

    /// `file` is absolute, so it cannot pass for an option.
    pub fn launch(&self, machine: &Machine, file: &Path, line: u32) -> Result<Launch> {
        let extension = file.extension().unwrap_or_default();
        let is_project = PROJECT_EXTENSIONS.iter().any(|project| extension.eq_ignore_ascii_case(project));
        ensure!(!is_project, "An editor would load {} as a project. Open it yourself if you trust it.", file.display());

        let arguments: Vec<OsString> = match self.syntax {
            LineSyntax::Goto => vec!["--goto".into(), with_line(file, line)?],
            LineSyntax::Suffix => vec![with_line(file, line)?],
            LineSyntax::Option => vec!["--line".into(), line.to_string().into(), file.into()],
            LineSyntax::Plus => vec![format!("+{line}").into(), file.into()],
            LineSyntax::NotepadPlusPlus => vec![format!("-n{line}").into(), file.into()],
        };
        let mut env = machine.variables.clone();
        // With this, VS Code and its relatives are Node, and run a file.
        env.remove(OsStr::new("ELECTRON_RUN_AS_NODE"));
        // Not in our own folder, which Windows could then not remove.
        let cwd = machine.user_home.clone();
        Ok(Launch { program: self.program.clone(), args: arguments, env, cwd, ..Launch::default() })
    }
}

fn with_line(file: &Path, line: u32) -> Result<OsString> {
    // The first part may be a drive.
    let has_colon = file.iter().skip(1).any(|name| name.as_encoded_bytes().contains(&b':'));
    ensure!(
        !has_colon,
        "Your editor would take the colon in {} for a line's number. Open it yourself.",
        file.display()
    );
    let mut argument = OsString::from(file);
    argument.push(format!(":{line}"));
    Ok(argument)
}

/// The program of `VISUAL`, or else of `EDITOR`, if that is a graphical editor. Its options, such as `--wait`, are dropped.
pub(super) fn named_by_variables(machine: &Machine) -> Option<PathBuf> {
    ["VISUAL", "EDITOR"].into_iter().find_map(|name| {
        let command = machine.variable(name)?.to_str()?.trim();
        if command.split_whitespace().any(|word| TERMINAL_OPTIONS.contains(&word)) {
            return None;
        }
        let program = program_of(command);
        let path = Path::new(&program);
        let found = if path.is_absolute() {
            in_folder(machine.os, path.parent()?, path.file_name()?.to_str()?)
        } else if path.components().count() == 1 {
            on_path(machine, &program)
        } else {
            None
        };
        Editor::of_program(found?).map(|editor| editor.program)
    })
}

fn program_of(command: &str) -> String {
    let program = match command.chars().next() {
        Some(quote @ ('"' | '\'')) => command[1..].split(quote).next(),
        // `Code - Insiders` is a name, and has no option in it.
        _ => {
            let is_option = |(at, _): &(usize, &str)| !command[*at..].starts_with(" - ");
            command.match_indices(" -").find(is_option).map(|(at, _)| &command[..at])
        }
    };
    program.unwrap_or(command).trim_end().replace("\\ ", " ")
}

fn on_path(machine: &Machine, command: &str) -> Option<PathBuf> {
    // ZFS has a daemon named `zed`.
    let mut folders = machine.search_path().into_iter().filter(|folder| !folder.ends_with("sbin"));
    folders.find_map(|folder| in_folder(machine.os, &folder, command))
}

fn in_folder(os: Os, folder: &Path, command: &str) -> Option<PathBuf> {
    if os != Os::Windows {
        return Some(folder.join(command)).filter(|program| files::is_executable(program));
    }
    let command = command.to_lowercase();
    let command = command.trim_end_matches(".exe").trim_end_matches(".cmd");
    // A `.cmd` needs a shell, so we start the `.exe` that it would.
    let depth = if folder.join(format!("{command}.cmd")).is_file() { SCRIPT_DEPTH_LIMIT } else { 1 };
    let stems = [command.to_owned(), format!("{command}64"), command.replace('-', " - "), format!("vs{command}")];
    let programs_in = |folder: &Path| stems.each_ref().map(|stem| folder.join(os.executable(stem)));
    folder.ancestors().take(depth).flat_map(programs_in).find(|program| program.is_file())
}

fn in_applications(machine: &Machine) -> Vec<PathBuf> {
    if machine.os != Os::MacOs {
        return Vec::new();
    }
    let folders = [machine.in_home("Applications"), PathBuf::from("/Applications")];
    let programs = MAC_COMMANDS.iter().flat_map(|command| folders.each_ref().map(|folder| folder.join(command)));
    programs.filter(|program| files::is_executable(program)).collect()
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    /// A machine whose home has `programs`, and whose PATH is the `bin` there.
    fn machine_with(os: Os, programs: &[&str]) -> (TempDir, Machine) {
        let home = tempfile::tempdir().unwrap();
        for program in programs {
            files::write_executable(&home.path().join(program), &b""[..]).unwrap();
        }
        let machine = Machine::new(os, home.path().into(), [("PATH", home.path().join("bin"))]);
        (home, machine)
    }

    fn arguments(program: &str, file: &str) -> Result<Vec<OsString>> {
        let (_home, machine) = machine_with(Os::CURRENT, &[]);
        let editor = Editor::of_program(program.into()).unwrap();
        Ok(editor.launch(&machine, Path::new(file), 7)?.args)
    }

    #[test]
    fn each_editor_is_told_the_line_in_its_own_way() {
        assert_eq!(arguments("Code.exe", "/w/a b.js").unwrap(), ["--goto", "/w/a b.js:7"]);
        assert_eq!(arguments("zed", "/w/a.js").unwrap(), ["/w/a.js:7"]);
        assert_eq!(arguments("idea64.exe", "/w/a.js").unwrap(), ["--line", "7", "/w/a.js"]);
        assert_eq!(arguments("gvim", "/w/a.js").unwrap(), ["+7", "/w/a.js"]);
        assert_eq!(arguments("notepad++.exe", "/w/a.js").unwrap(), ["-n7", "/w/a.js"]);
    }

    #[test]
    fn a_file_that_an_editor_would_take_for_something_else_is_refused() {
        assert!(arguments("code", "/w/a.Code-Workspace").unwrap_err().to_string().contains("as a project"));
        assert!(arguments("code", "/w/link:3").unwrap_err().to_string().contains("the colon"));
    }

    #[test]
    fn the_program_of_a_variable_is_found_among_its_quotes_and_options() {
        for (command, program) in [
            ("code", "code"),
            ("code --wait", "code"),
            ("'/My Apps/subl' -w", "/My Apps/subl"),
            (r"/My\ Apps/subl -n -w", "/My Apps/subl"),
            (r#""C:\VS Code\bin\code.cmd" --wait"#, r"C:\VS Code\bin\code.cmd"),
            (r"C:\A\Code - Insiders.exe -w", r"C:\A\Code - Insiders.exe"),
        ] {
            assert_eq!(program_of(command), program);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_variable_counts_only_if_it_names_a_graphical_editor() {
        let programs = ["bin/code", "bin/subl", "bin/vim", "bin/emacs", "bin/xdg-open"];
        let (_home, mut machine) = machine_with(Os::Linux, &programs);
        for (visual, name) in
            [("subl -w", "subl"), ("vim", "code"), ("emacs -nw", "code"), ("xdg-open", "code"), ("zed", "code")]
        {
            machine.set_variable("VISUAL", visual);
            assert_eq!(Editor::find(&machine).unwrap().name, name, "{visual}");
        }
    }

    #[test]
    fn on_windows_the_program_behind_a_script_is_started() {
        let (home, machine) = machine_with(Os::Windows, &["bin/code.cmd", "code.exe"]);
        assert_eq!(Editor::find(&machine).unwrap().program, home.path().join("code.exe"));
    }

    #[test]
    fn on_windows_a_script_alone_is_not_used() {
        let (_home, machine) = machine_with(Os::Windows, &["bin/idea.cmd"]);
        assert!(Editor::find(&machine).is_none());
    }

    #[cfg(unix)]
    #[test]
    fn on_macos_an_application_is_found_with_no_command_on_path() {
        let command = format!("Applications/{}", MAC_COMMANDS[0]);
        let (home, machine) = machine_with(Os::MacOs, &[&command]);
        assert_eq!(Editor::find(&machine).unwrap().program, home.path().join(command));
    }
}
