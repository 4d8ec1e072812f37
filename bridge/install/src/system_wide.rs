//! `install --system`, for browsers whose policy allows no user's own host.
//!
//! Every user's browser starts what this manifest names, so that is a copy which only an administrator can change. It
//! still keeps its data in each user's own folder.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use dexly_base::machine::{Machine, files, layout::EXECUTABLE, os::Os, quarantine};
use dexly_schema::host;

use super::registration::Manifest;

const ADVICE: &str = "this needs an administrator's rights: use sudo, or an elevated terminal";
#[cfg(windows)]
const KEYS: [&str; 3] = [r"Google\Chrome", "Chromium", r"Microsoft\Edge"];

fn binary(machine: &Machine) -> PathBuf {
    let parent = match machine.os {
        Os::Linux => "/opt".into(),
        Os::MacOs => "/Library/Application Support".into(),
        Os::Windows => machine.path_variable("PROGRAMFILES").unwrap_or(r"C:\Program Files".into()),
    };
    machine.os.join(&parent, &format!("dexly-companion/{}", machine.os.executable(EXECUTABLE)))
}

fn manifests(machine: &Machine) -> Vec<PathBuf> {
    let file = format!("{}.json", host::NAME);
    let folders = match machine.os {
        Os::Linux => ["/etc/opt/chrome", "/etc/chromium", "/etc/opt/edge"]
            .map(|browser| format!("{browser}/native-messaging-hosts")),
        Os::MacOs => ["Google/Chrome", "Application Support/Chromium", "Microsoft/Edge"]
            .map(|browser| format!("/Library/{browser}/NativeMessagingHosts")),
        Os::Windows => return vec![binary(machine).with_file_name(file)],
    };
    folders.map(|folder| Path::new(&folder).join(&file)).into()
}

fn read_ours(machine: &Machine, path: &Path) -> Option<Manifest> {
    Manifest::parse(&fs::read_to_string(path).ok()?).ok().filter(|manifest| manifest.path == binary(machine))
}

pub fn is_installed(machine: &Machine) -> bool {
    binary(machine).is_file() && manifests(machine).iter().all(|path| read_ours(machine, path).is_some())
}

pub fn is_this_process(machine: &Machine) -> bool {
    env::current_exe().is_ok_and(|own| files::real_path(&own) == files::real_path(&binary(machine)))
}

/// Returns the path of the installed binary.
pub fn install(machine: &Machine, added_ids: &[String], removed_ids: &[String]) -> Result<PathBuf> {
    let binary = binary(machine);
    let paths = manifests(machine);
    let mut ids: BTreeSet<_> = added_ids.iter().cloned().collect();
    for path in paths.iter().filter(|path| path.exists()) {
        let earlier = read_ours(machine, path)
            .with_context(|| format!("{} is another program's. Remove it first", path.display()))?;
        ids.extend(earlier.extension_ids());
    }
    ids.retain(|id| !removed_ids.contains(id));
    let text = Manifest::for_chromium(binary.clone(), &ids).text()?;
    let write = || {
        for path in paths.iter().chain([&binary]) {
            create_public_folder(path.parent().unwrap_or(path))?;
        }
        files::copy_over_running(&env::current_exe()?, &binary)?;
        quarantine::clear(&binary)?;
        for path in &paths {
            files::write(path, text.as_bytes())?;
            open_to_all(path, 0o644)?;
        }
        #[cfg(windows)]
        for browser in KEYS {
            windows_registry::LOCAL_MACHINE.create(key_of(browser))?.set_string("", paths[0].display().to_string())?;
        }
        anyhow::Ok(())
    };
    write().context(ADVICE)?;
    Ok(binary)
}

pub fn uninstall(machine: &Machine) -> Result<()> {
    let binary = binary(machine);
    let paths = manifests(machine);
    ensure!(
        !(cfg!(windows) && is_this_process(machine)),
        "run this with another copy of dexly: Windows cannot delete this one while it runs"
    );
    #[cfg(windows)]
    for key in KEYS.map(key_of) {
        let named = windows_registry::LOCAL_MACHINE.open(&key).and_then(|found| found.get_string(""));
        if named.is_ok_and(|named| Path::new(&named) == paths[0]) {
            windows_registry::LOCAL_MACHINE.remove_tree(key).context(ADVICE)?;
        }
    }
    for path in paths.iter().filter(|path| read_ours(machine, path).is_some()) {
        files::remove(path).context(ADVICE)?;
    }
    files::remove(&binary).context(ADVICE)?;
    if let Some(folder) = binary.parent() {
        // `remove_dir` takes only an empty folder.
        drop(fs::remove_dir(folder));
    }
    Ok(())
}

#[cfg(windows)]
fn key_of(browser: &str) -> String {
    format!(r"Software\{browser}\NativeMessagingHosts\{}", host::NAME)
}

/// Every user can read the new folders, whatever the administrator's umask is.
fn create_public_folder(folder: &Path) -> Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|above| !above.exists()).collect();
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for created in missing {
        open_to_all(created, 0o755)?;
    }
    Ok(())
}

fn open_to_all(_path: &Path, _mode: u32) -> Result<()> {
    #[cfg(unix)]
    fs::set_permissions(_path, std::os::unix::fs::PermissionsExt::from_mode(_mode))?;
    Ok(())
}
