//! The file system on which WSL mounts Windows' drives. Landlock's rules do not hold on it, so all of it stays denied.

use std::path::Path;

use anyhow::{Result, bail};

use super::Rights;

/// Fails, with the fix, if the agent needs a path that is on it.
pub fn refuse(rights: &Rights) -> Result<()> {
    refuse_where(rights, is_on_nine_p)
}

fn refuse_where(Rights { read, write, execute }: &Rights, is_on_it: impl Fn(&Path) -> bool) -> Result<()> {
    if let Some(path) = execute.iter().chain(write).chain(read).find(|path| is_on_it(path)) {
        bail!(
            "{} is on a 9p drive, as Windows' drives are in WSL, and the kernel cannot let a confined agent use that. Move it into Linux's own file system and run `dexly install`, or use Code",
            path.display()
        );
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn is_on_nine_p(path: &Path) -> bool {
    const V9FS_MAGIC: rustix::fs::FsWord = 0x0102_1997;
    rustix::fs::statfs(path).is_ok_and(|file_system| file_system.f_type == V9FS_MAGIC)
}

#[cfg(not(target_os = "linux"))]
fn is_on_nine_p(_path: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_on_it_is_named_whichever_right_it_needs() {
        let paths = vec!["/etc".into(), "/mnt/c/agent".into()];
        for rights in [
            Rights { read: paths.clone(), ..Rights::default() },
            Rights { write: paths.clone(), ..Rights::default() },
            Rights { execute: paths.clone(), ..Rights::default() },
        ] {
            let refusal = refuse_where(&rights, |path| path.starts_with("/mnt/c")).unwrap_err();
            assert!(refusal.to_string().starts_with("/mnt/c/agent is on a 9p drive"), "{refusal}");
        }
    }
}
