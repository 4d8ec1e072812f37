//! The little scripts that npm, pnpm and Yarn put on PATH. We start no shell, so we read what they would start.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::files;

const SIZE_LIMIT: u64 = 16 * 1024;
/// What a `.cmd` and a shell script call their own folder.
const OWN_FOLDER: [&str; 3] = ["%dp0%", "%~dp0", "$basedir"];

/// The file that `shim` would start: the last quoted path in it that leads from its own folder into a package.
pub fn target(shim: &Path) -> Option<PathBuf> {
    if fs::metadata(shim).ok()?.len() > SIZE_LIMIT {
        return None;
    }
    let text = fs::read_to_string(shim).ok()?;
    let mut paths = text.rsplit('"').filter_map(after_own_folder);
    let in_package = paths.find(|path| path.contains("node_modules/") || path.starts_with("/../"))?;
    let target = files::real_path(&shim.parent()?.join(in_package.trim_start_matches('/')));
    target.is_file().then_some(target)
}

fn after_own_folder(quoted: &str) -> Option<String> {
    let rest = OWN_FOLDER.iter().find_map(|own| quoted.strip_prefix(own))?;
    Some(rest.replace('\\', "/"))
}

/// The folder of the package `name`, if `command` is one of its files, or a link or a shim to one.
pub fn package_behind(command: &Path, name: &str) -> Option<PathBuf> {
    let file = target(command).unwrap_or_else(|| files::real_path(command));
    file.ancestors().skip(1).find(|folder| folder.ends_with(name)).map(Path::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_package_managers_shim_leads_to_its_package() {
        for (text, package) in [
            (r#"SET "_prog=%dp0%\node.exe" & "%_prog%"  "%dp0%\node_modules\@a\b\bin\b.js" %*"#, "node_modules/@a/b"),
            (r#"@"%~dp0\node.exe"  "%~dp0\global\5\node_modules\@a\b\bin\b.js" %*"#, "global/5/node_modules/@a/b"),
            (
                r#"exec "$basedir/node"  "$basedir/global/5/node_modules/@a/b/bin/b.js" "$@""#,
                "global/5/node_modules/@a/b",
            ),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let root = files::real_path(folder.path());
            files::write(&root.join(package).join("bin/b.js"), b"").unwrap();
            files::write(&root.join("b.cmd"), text.as_bytes()).unwrap();
            assert_eq!(package_behind(&root.join("b.cmd"), "@a/b"), Some(root.join(package)), "{text}");
            assert_eq!(package_behind(&root.join("b.cmd"), "other"), None);
        }
    }
}
