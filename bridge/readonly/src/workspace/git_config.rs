//! What git's config says about ignoring, from every place in which git looks.
//!
//! gix-config parses each file, and the includes are followed here. It would open them with no check of ours, pass
//! over one that it cannot reach, and miss a section that is spelled `includeif`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use dexly_base::machine::{Machine, os::Os};
use gix_config::{Boolean, File, file::Metadata, path::interpolate};
use gix_glob::wildmatch::Mode;

use super::{repository::Repository, rule_files::RuleFiles};

/// Files that one reading opens. It also ends a circle of includes.
const FILE_LIMIT: usize = 100;
const NAMES_OF_INTEREST: [&str; 5] = ["excludesfile", "ignorecase", "path", "url", "worktreeconfig"];
/// What HEAD names in a repository that keeps its branches in a reftable.
const HIDDEN_BRANCH: &str = ".invalid";

pub struct GitConfig<'a> {
    /// `core.excludesFile` or its default, which may be relative to the top of the working tree.
    pub excludes_file: Option<PathBuf>,
    /// How that file is to be opened.
    pub excludes_opener: RuleFiles<'a>,
    pub ignores_case: bool,
}

struct Reader<'a, 'b> {
    machine: &'b Machine,
    repository: Option<&'b Repository>,
    home: PathBuf,
    /// Where git is installed.
    prefix: Option<PathBuf>,
    config: GitConfig<'a>,
    remote_urls: Vec<String>,
    has_worktree_config: bool,
    file_count: usize,
}

struct Setting<'a> {
    section: &'a str,
    subsection: Option<&'a str>,
    name: &'a str,
    value: &'a str,
}

impl<'a> GitConfig<'a> {
    /// `files` opens the repository's own files, and those that they name.
    pub fn read(machine: &Machine, repository: Option<&Repository>, files: RuleFiles<'a>) -> Result<Self> {
        // An include may depend on a remote that a later file defines.
        let first = Reader::new(machine, repository, Vec::new()).read_all(files)?;
        if first.remote_urls.is_empty() {
            return Ok(first.config);
        }
        Ok(Reader::new(machine, repository, first.remote_urls).read_all(files)?.config)
    }
}

impl<'a, 'b> Reader<'a, 'b> {
    fn new(machine: &'b Machine, repository: Option<&'b Repository>, remote_urls: Vec<String>) -> Self {
        Self {
            machine,
            repository,
            home: home(machine),
            prefix: machine.programs("git").next().and_then(|git| Some(git.parent()?.parent()?.to_owned())),
            config: GitConfig { excludes_file: None, excludes_opener: RuleFiles::USERS, ignores_case: false },
            remote_urls,
            has_worktree_config: false,
            file_count: 0,
        }
    }

    fn read_all(mut self, files: RuleFiles<'a>) -> Result<Self> {
        let xdg = self.machine.path_variable("XDG_CONFIG_HOME").unwrap_or_else(|| self.home.join(".config"));
        self.config.excludes_file = Some(xdg.join("git/ignore"));
        let global = match self.machine.path_variable("GIT_CONFIG_GLOBAL") {
            Some(named) => vec![named],
            None => vec![xdg.join("git/config"), self.home.join(".gitconfig")],
        };
        for path in self.system_files().into_iter().chain(global) {
            self.read_file(&path, RuleFiles::USERS)?;
        }
        if let Some(repository) = self.repository {
            self.read_file(&repository.common_folder.join("config"), files)?;
            if self.has_worktree_config {
                self.read_file(&repository.git_folder.join("config.worktree"), files)?;
            }
        }
        self.read_variables()?;
        Ok(self)
    }

    fn system_files(&self) -> Vec<PathBuf> {
        if self.machine.variable("GIT_CONFIG_NOSYSTEM").is_some_and(|value| is_true(&value.to_string_lossy())) {
            return Vec::new();
        }
        if let Some(named) = self.machine.path_variable("GIT_CONFIG_SYSTEM") {
            return vec![named];
        }
        let usual = match self.machine.os {
            Os::Windows => self.machine.path_variable("PROGRAMFILES").map(|folder| folder.join("Git")),
            _ => Some("/".into()),
        };
        usual.iter().chain(&self.prefix).map(|prefix| prefix.join("etc/gitconfig")).collect()
    }

    fn read_file(&mut self, path: &Path, files: RuleFiles<'a>) -> Result<()> {
        let Some(text) = files.read(path)? else { return Ok(()) };
        self.file_count += 1;
        ensure!(self.file_count <= FILE_LIMIT, "{} is included in a circle, or among too many files", path.display());
        // The parser's own message is not passed on, since it quotes the text.
        let parsed = File::from_bytes_no_includes(text.as_bytes(), Metadata::api(), Default::default())
            .map_err(|_| anyhow!("{} is not valid git config", path.display()))?;
        for parsed_section in parsed.sections() {
            let section = parsed_section.header().name().to_string();
            let subsection = parsed_section.header().subsection_name().map(ToString::to_string);
            for name in NAMES_OF_INTEREST {
                for value in parsed_section.values(name) {
                    let value = value.to_string();
                    let setting = Setting { section: &section, subsection: subsection.as_deref(), name, value: &value };
                    self.apply(&setting, path, files)?;
                }
            }
        }
        Ok(())
    }

    fn read_variables(&mut self) -> Result<()> {
        const COUNT: &str = "GIT_CONFIG_COUNT";
        let machine = self.machine;
        let variable = |name: &str| machine.variable(name).map(|value| value.to_string_lossy());
        let Some(count) = variable(COUNT) else { return Ok(()) };
        for index in 0..count.trim().parse::<usize>().with_context(|| format!("{COUNT} is not a number"))? {
            let key_variable = format!("GIT_CONFIG_KEY_{index}");
            let key = variable(&key_variable).unwrap_or_default();
            let (section, rest) = key.split_once('.').with_context(|| format!("{key_variable} names no setting"))?;
            let subsection = rest.rsplit_once('.').map(|(subsection, _)| subsection);
            let name = rest.rsplit('.').next().unwrap_or(rest);
            let value = variable(&format!("GIT_CONFIG_VALUE_{index}")).unwrap_or_default();
            self.apply(
                &Setting { section, subsection, name, value: &value },
                Path::new(&key_variable),
                RuleFiles::USERS,
            )?;
        }
        Ok(())
    }

    fn apply(&mut self, setting: &Setting<'_>, origin: &Path, files: RuleFiles<'a>) -> Result<()> {
        let key = format!("{}.{}", setting.section, setting.name).to_lowercase();
        match (key.as_str(), setting.subsection) {
            ("core.excludesfile", None) if setting.value.is_empty() => self.config.excludes_file = None,
            ("core.excludesfile", None) => {
                self.config.excludes_file = Some(self.expand(setting.value, origin)?);
                self.config.excludes_opener = files;
            }
            ("core.ignorecase", None) => self.config.ignores_case = is_true(setting.value),
            ("extensions.worktreeconfig", None) => self.has_worktree_config = is_true(setting.value),
            ("remote.url", Some(_)) => self.remote_urls.push(setting.value.to_owned()),
            ("include.path", None) => self.include(setting.value, origin, files)?,
            ("includeif.path", Some(condition)) if self.holds(condition, origin, files)? => {
                self.include(setting.value, origin, files)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn include(&mut self, named: &str, origin: &Path, files: RuleFiles<'a>) -> Result<()> {
        self.read_file(&origin.with_file_name("").join(self.expand(named, origin)?), files)
    }

    /// Replaces `~`, `~user` and `%(prefix)`.
    fn expand(&self, path: &str, origin: &Path) -> Result<PathBuf> {
        let context = interpolate::Context {
            home_dir: Some(&self.home),
            git_install_dir: self.prefix.as_deref(),
            ..Default::default()
        };
        let expanded = gix_config::Path::from(gix_config::AsBStr::as_bstr(&path).to_owned()).interpolate(context);
        expanded.map_err(|_| anyhow!("{} has a path that is empty, or starts at an unknown folder", origin.display()))
    }

    fn holds(&self, condition: &str, origin: &Path, files: RuleFiles<'_>) -> Result<bool> {
        if let Some(pattern) = condition.strip_prefix("hasconfig:remote.*.url:") {
            return Ok(self.remote_urls.iter().any(|url| matches(pattern, url, Mode::empty())));
        }
        let Some(repository) = self.repository else { return Ok(false) };
        match condition.split_once(':') {
            Some(("onbranch", pattern)) => {
                let Some(branch) = &repository.branch else { return Ok(false) };
                ensure!(branch != HIDDEN_BRANCH, "{} depends on the branch, which a reftable hides", origin.display());
                Ok(matches(&with_all_below(pattern), branch, Mode::empty()))
            }
            Some((kind @ ("gitdir" | "gitdir/i"), pattern)) => {
                let pattern = with_all_below(pattern);
                let pattern = match pattern.strip_prefix("./") {
                    Some(rest) => files.real_path(origin).with_file_name(rest),
                    None => self.expand(&pattern, origin)?,
                };
                // In a terminal git also tries the path through a link that the user came by. We know only the real one.
                let spellings = if pattern.has_root() {
                    vec![files.real_path(&pattern), pattern]
                } else {
                    vec![Path::new("**").join(pattern)]
                };
                let mode = if kind == "gitdir/i" { Mode::IGNORE_CASE } else { Mode::empty() };
                let git_folder = with_slashes(&repository.git_folder);
                Ok(spellings.iter().any(|pattern| matches(&with_slashes(pattern), &git_folder, mode)))
            }
            _ => Ok(false),
        }
    }
}

/// Git for Windows has its own order.
fn home(machine: &Machine) -> PathBuf {
    let on_home_drive = || {
        let mut home = machine.variable("HOMEDRIVE")?.to_owned();
        home.push(machine.variable("HOMEPATH")?);
        Some(PathBuf::from(home)).filter(|home| home.is_dir())
    };
    let named = (machine.os == Os::Windows).then(|| machine.path_variable("HOME").or_else(on_home_drive));
    named.flatten().unwrap_or_else(|| machine.user_home.clone())
}

/// A name with no value is true.
fn is_true(value: &str) -> bool {
    value.is_empty() || Boolean::try_from(value).is_ok_and(bool::from)
}

fn with_all_below(pattern: &str) -> String {
    if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.to_owned() }
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn matches(pattern: &str, text: &str, mode: Mode) -> bool {
    gix_glob::wildmatch(pattern.into(), text.into(), mode | Mode::NO_MATCH_SLASH_LITERAL)
}
