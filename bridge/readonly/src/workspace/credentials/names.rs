//! Which files and folders hold credentials, by their names.

use std::path::Path;

/// Folders, and files within folders, wherever they lie.
#[rustfmt::skip]
const PATHS: &[&str] = &[
    ".aws", ".azure", ".codex/auth.json", ".codex/config.toml", ".config/gcloud", ".config/gh", ".docker/config.json",
    ".dsh", ".envs", ".git", ".gnupg", ".hg", ".kube", ".m2/settings.xml", ".password-store", ".secrets", ".ssh", ".svn",
    ".terraform",
];
#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".boto", ".dev.vars", ".dockercfg", ".git-credentials", ".htpasswd", ".my.cnf", ".netrc", ".npmrc", ".pgpass",
    ".pypirc", ".s3cfg", ".vault-token", ".yarnrc.yml", "_netrc", "auth.json", "kubeconfig", "wp-config.php",
];
/// As a word of a name that has no ending, or one of `DATA_ENDINGS`. `credentials.rs` is source.
const STEMS: &[&str] = &["credentials", "secret", "secrets"];
const DATA_ENDINGS: &[&str] = &["conf", "csv", "ini", "json", "properties", "toml", "txt", "xml", "yaml", "yml"];
const KEY_ENDINGS: &[&str] = &["jks", "kdbx", "key", "keystore", "p12", "p8", "pfx", "ppk"];
/// Anywhere in a name, as in `terraform.tfstate.backup`.
const PARTS: &[&str] = &["env", "envrc", "tfstate", "tfvars"];
#[rustfmt::skip]
const SOURCE_ENDINGS: &[&str] = &[
    "c", "cjs", "cpp", "cs", "dart", "ex", "go", "h", "java", "js", "jsx", "kt", "md", "mjs", "mts", "php", "py", "rb",
    "rs", "scala", "swift", "ts", "tsx", "vue",
];
/// Beside source in a folder such as `secrets`, these make it a package or a page.
#[rustfmt::skip]
const PROJECT_FILES: &[&str] = &[
    "build.gradle", "cargo.toml", "cmakelists.txt", "go.mod", "makefile", "package.json", "pom.xml", "pyproject.toml",
    "tsconfig.json",
];
const PROJECT_ENDINGS: &[&str] = &["cc", "css", "hpp", "html", "proto", "scss", "svelte"];
const BACKUPS: &[&str] = &["~", ".bak", ".backup", ".old", ".orig"];
const TRANSLATIONS: &[&str] = &["i18n", "lang", "locale", "locales", "messages", "translations"];
const EXAMPLES: &[&str] = &["dist", "example", "sample", "template"];
const SSH_KEYS: &[&str] = &["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];

/// Where programs keep logins, cookies and keys, from the home folder.
#[rustfmt::skip]
pub const IN_HOME: &[&str] = &[
    ".cargo/credentials.toml", ".claude", ".codex/auth.json", ".config/BraveSoftware", ".config/chromium", ".config/cursor",
    ".config/gcloud", ".config/gh", ".config/google-chrome", ".config/microsoft-edge", ".config/opencode", ".cursor/cli-config.json",
    ".docker", ".gemini", ".local/share/keyrings", ".local/share/opencode/auth.json", ".mozilla", ".pki", ".qwen",
    "AppData/Local/Google", "AppData/Local/Microsoft", "AppData/Roaming", "Library/Application Support/Firefox",
    "Library/Application Support/Google", "Library/Cookies", "Library/Keychains",
];

/// Whether `path` is, or lies in, something that holds credentials as a kind.
pub fn is_in_store(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
    let starts_at = |index: usize, known: &str| {
        let mut rest = names[index..].iter();
        known.split('/').all(|part| rest.next().is_some_and(|name| name == part))
    };
    let mut dotted = (0..names.len()).filter(|index| names[*index].starts_with('.'));
    dotted.any(|index| PATHS.iter().any(|known| starts_at(index, known)))
}

/// By a file's own name, and for translations by their folder.
pub fn is_credential_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = BACKUPS.iter().fold(name.as_str(), |name, mark| name.trim_end_matches(mark));
    let bare = name.trim_start_matches('.');
    let (stem, ending) = bare.rsplit_once('.').unwrap_or((bare, ""));
    let is_data = DATA_ENDINGS.contains(&ending);
    if is_example(bare) || ((is_data || PARTS.contains(&ending)) && is_example(stem)) || ending == "pub" {
        return false;
    }
    // `.env-production` and `prod.env`, but not `env.rs` or `vite-env.d.ts`.
    let is_part = |piece: &str| piece.split(['-', '_']).next().is_some_and(|word| PARTS.contains(&word));
    let has_part = name.split('.').skip(1).any(is_part);
    if SOURCE_ENDINGS.contains(&ending) {
        return NAMES.contains(&name) || (has_part && name.starts_with(".env"));
    }
    let is_translation = || file.iter().rev().take(3).any(|folder| TRANSLATIONS.iter().any(|known| folder == *known));
    has_part
        || (NAMES.contains(&name) && !(is_data && is_translation()))
        || KEY_ENDINGS.contains(&ending)
        || SSH_KEYS.iter().any(|key| name.starts_with(key))
        || (name.starts_with('.') && name.ends_with("_history"))
        || ((ending.is_empty() || is_data) && stem.split(['.', '-', '_']).any(|word| STEMS.contains(&word)))
}

/// `.env.example` and `secrets.sample`, but not `sample-app`.
fn is_example(name: &str) -> bool {
    name.rsplit(['.', '-', '_']).next().is_some_and(|word| EXAMPLES.contains(&word))
}

/// What a folder's name says of all that lies below it.
#[derive(Debug, PartialEq)]
pub enum FolderContent {
    Ordinary,
    /// `secrets/` holds passwords in one project, and the code that handles them in another.
    SourceOrCredentials,
    /// As in `.env/production`.
    Credentials,
}

pub fn folder_content(folder: &Path) -> FolderContent {
    if !is_credential_file(folder) {
        return FolderContent::Ordinary;
    }
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> = name.split(['.', '-', '_']).collect();
    match words[..] {
        ["", ..] if name.starts_with('.') => FolderContent::Credentials,
        // In `secret-santa` the word describes something else.
        [.., last] if words.contains(&"secret") && last != "secret" && !name.contains('.') => FolderContent::Ordinary,
        _ => FolderContent::SourceOrCredentials,
    }
}

/// Whether a file may be read in a folder of `FolderContent::SourceOrCredentials`.
pub fn is_source_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    SOURCE_ENDINGS.contains(&ending)
        || PROJECT_ENDINGS.contains(&ending)
        || PROJECT_FILES.contains(&name.as_str())
        || is_example(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_from_source_and_examples() {
        let held = ".env .ENV.local .envrc .env-production .env~ .env.js prod.env a.env.bak .npmrc id_rsa id_ed25519_work \
                    server.key credentials credentials.json .credentials.yaml app.secrets.yml terraform.tfstate.backup \
                    prod.auto.tfvars .bash_history client_secret_123.json aws_credentials .npmrc.bak .netrc~ \
                    wp-config.php.old sample-app.tfvars .env.example.com auth.json";
        let free = ".env.example .env.sample .env-template .npmrc.example env.rs vite-env.d.ts config.env.ts id_rsa.pub \
                    credentials.rs secrets.md keyboard.ts .environment-notes cert.pem package.json .gitignore \
                    secrets.sample.json example.env locales/en/auth.json App.Env.cs id_rsa_parser.go";
        assert_eq!(held.split_whitespace().find(|name| !is_credential_file(Path::new(name))), None);
        assert_eq!(free.split_whitespace().find(|name| is_credential_file(Path::new(name))), None);
    }

    #[test]
    fn a_store_of_credentials_is_told_by_its_path() {
        for (path, expected) in [
            (".git/config", true),
            ("a/.SSH/x", true),
            (".docker/config.json", true),
            (".docker/Dockerfile", false),
            (".github/a", false),
        ] {
            assert_eq!(is_in_store(Path::new(path)), expected, "{path}");
        }
    }
}
