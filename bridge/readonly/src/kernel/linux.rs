//! Confines a child on Linux: Landlock for files and signals, and seccomp for what Landlock leaves open.

use std::{
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::Command,
};

use anyhow::{Context, Result};
use landlock::{ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::rights::Rights;

/// The newest whose rights we have looked at. An older kernel enforces those that it knows.
const LANDLOCK: ABI = ABI::V6;
/// These have one number on every architecture, and are newer than libc's lists.
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;
const FILE_SETATTR: i64 = 469;
/// x86-64 also takes each call with this bit set.
const X32: i64 = 1 << 30;

/// Landlock does not cover a file's owner and attributes, or the user's keyring. io_uring could open a socket.
const REFUSED: &[i64] = &[
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SETXATTRAT,
    REMOVEXATTRAT,
    FILE_SETATTR,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_io_uring_setup,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];
/// Nor does it cover modes and times. Agents set those of their own files and fail if they cannot, so these calls
/// succeed and do nothing. The umask makes each new file private.
const IGNORED: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

/// The child starts confined, or not at all.
pub fn confine(command: &mut Command, rights: &Rights) -> Result<()> {
    let ruleset = ruleset(rights)?.context("the kernel has no Landlock")?;
    let always = |calls: &[i64]| calls.iter().map(|call| (*call, Vec::new())).collect::<Vec<_>>();
    let filters = [filter([always(REFUSED), argument_rules()?].concat(), libc::EACCES)?, filter(always(IGNORED), 0)?];
    // SAFETY: the closure makes only system calls that are safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::umask(0o077);
            // With its capabilities, root could still read other processes' environments.
            let none = CapabilitySet::empty();
            set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
            // This also gives up new privileges, as Landlock requires.
            for filter in &filters {
                seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
            }
            match libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        })
    };
    Ok(())
}

fn ruleset(Rights { read, write, execute }: &Rights) -> Result<Option<OwnedFd>> {
    use AccessFs::*;
    let reading = ReadFile | ReadDir;
    // Not `Refer`. Before Linux 5.19 no file can move between folders, so none may on a later kernel either, and what
    // works here works there.
    let writing = reading | WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir;
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(LANDLOCK))?.scope(Scope::from_all(LANDLOCK))?;
    let ruleset = ruleset.create()?.add_rules(path_beneath_rules(read, reading))?;
    let ruleset = ruleset.add_rules(path_beneath_rules(write, writing))?;
    Ok(ruleset.add_rules(path_beneath_rules(execute, ReadFile | Execute))?.into())
}

/// No Unix socket, through which D-Bus or Docker would act for the child. Of a pair, only a datagram socket can be
/// aimed elsewhere. No limit on another process either, which could end it.
fn argument_rules() -> Result<Vec<(i64, Vec<SeccompRule>)>> {
    let rule = |argument, comparison, value: libc::c_int| -> Result<_> {
        Ok(SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value as u64)?])?)
    };
    let of_type = |kind| rule(1, SeccompCmpOp::MaskedEq(0xf), kind);
    Ok(vec![
        (libc::SYS_socket, vec![rule(0, SeccompCmpOp::Eq, libc::AF_UNIX)?]),
        (libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]),
        (libc::SYS_prlimit64, vec![rule(0, SeccompCmpOp::Ne, 0)?]),
    ])
}

/// Each of `calls` ends with `errno`, and does nothing.
fn filter(calls: Vec<(i64, Vec<SeccompRule>)>, errno: libc::c_int) -> Result<BpfProgram> {
    let calls = calls.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]);
    let otherwise = SeccompAction::Allow;
    let action = SeccompAction::Errno(errno as u32);
    Ok(SeccompFilter::new(calls.collect(), otherwise, action, std::env::consts::ARCH.try_into()?)?.try_into()?)
}
