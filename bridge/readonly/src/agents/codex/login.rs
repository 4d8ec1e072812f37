//! How a confined Codex gets the user's login, which it must not be able to change.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use dexly_agents::codex::{login::LOGIN, package};
use dexly_base::machine::{
    Machine,
    files::{self, Transient},
    layout::{CODEX_ACP, LOGIN_LOCK},
    os::Os,
};

/// What a confined Codex may read of the user's home.
const SHARED: [&str; 2] = [LOGIN, ".env"];

/// Links the user's login into the home of a confined Codex. Returns the files that it must be allowed to read.
/// On Windows `lend` takes the place of the links.
pub fn share(users_home: &Path, own_home: &Path) -> Result<Vec<PathBuf>> {
    if !gets_copies(Os::CURRENT) {
        for name in SHARED {
            files::share(&users_home.join(name), &own_home.join(name))?;
        }
    }
    Ok(SHARED.map(|name| users_home.join(name)).to_vec())
}

/// On Windows a symbolic link needs a privilege, and Codex 0.177.4 cannot store a login in a file with a hard link.
pub fn gets_copies(os: Os) -> bool {
    os == Os::Windows
}

/// Copies the login for a confined Codex, which reads it as it starts. The copies go when they are dropped, and
/// nothing is taken back from them. The caller holds `LOGIN_LOCK` until then, since all confined Codexes have one home.
pub fn lend(machine: &Machine) -> Result<Vec<Transient>> {
    remove_unused_copies(machine)?;
    let mut copies = Vec::new();
    for name in SHARED {
        let original = package::home(machine).join(name);
        let copy = confined_home(machine).join(name);
        match fs::read(&original) {
            Ok(bytes) => copies.push(Transient::write(&copy, &bytes)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", original.display())),
        }
    }
    Ok(copies)
}

/// Removes copies that outlasted a loss of power. A hard link in their place goes too, since it would break the login.
pub fn remove_leftovers(machine: &Machine) -> Result<()> {
    // While the lock is taken, they may be the copies of a Codex that is starting.
    if !copies(machine).is_empty()
        && let Some(_lock) = files::try_lock(&machine.layout, LOGIN_LOCK)?
    {
        remove_unused_copies(machine)?;
    }
    Ok(())
}

/// Removes the same files, for a caller that holds `LOGIN_LOCK`.
pub fn remove_unused_copies(machine: &Machine) -> Result<()> {
    copies(machine).iter().try_for_each(|copy| files::remove(copy))
}

/// The regular files in the place of the links. A hard link is one of those.
fn copies(machine: &Machine) -> Vec<PathBuf> {
    let paths = SHARED.map(|name| confined_home(machine).join(name));
    paths.into_iter().filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file())).collect()
}

fn confined_home(machine: &Machine) -> PathBuf {
    machine.layout.web().join(CODEX_ACP).join("home")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A machine whose user has a login.
    struct SignedIn {
        machine: Machine,
        /// The user's login.
        original: PathBuf,
        /// Where a confined Codex looks for one.
        confined: PathBuf,
    }

    fn signed_in(home: &Path) -> SignedIn {
        let machine = Machine::new(Os::CURRENT, home.to_owned(), [("PATH", "")]);
        let original = package::home(&machine).join(LOGIN);
        let confined = confined_home(&machine).join(LOGIN);
        files::write(&original, b"LOGIN").unwrap();
        files::create_private_folder(&confined_home(&machine)).unwrap();
        SignedIn { machine, original, confined }
    }

    #[test]
    fn a_lent_login_replaces_an_old_link_with_a_file_of_its_own() {
        let home = tempfile::tempdir().unwrap();
        let SignedIn { machine, original, confined } = signed_in(home.path());
        fs::hard_link(&original, &confined).unwrap();

        let copies = lend(&machine).unwrap();
        assert_eq!(fs::read(&confined).unwrap(), b"LOGIN");
        fs::write(&confined, "CHANGED").unwrap();
        drop(copies);
        assert!(!confined.exists());
        assert_eq!(fs::read(&original).unwrap(), b"LOGIN");
    }

    #[test]
    fn a_leftover_is_removed_unless_a_codex_is_starting() {
        let home = tempfile::tempdir().unwrap();
        let SignedIn { machine, original, confined } = signed_in(home.path());
        fs::hard_link(&original, &confined).unwrap();

        let starting = files::lock(&machine.layout, LOGIN_LOCK, &|_| {}).unwrap();
        remove_leftovers(&machine).unwrap();
        assert!(confined.exists());
        // A child that another test is starting may still share the file.
        #[cfg(unix)]
        starting.unlock().unwrap();
        drop(starting);
        remove_leftovers(&machine).unwrap();
        assert!(!confined.exists());
        assert!(original.exists());
    }
}
