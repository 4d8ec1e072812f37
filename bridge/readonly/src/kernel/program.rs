//! The rights that every confined agent needs: its own code, the system's libraries and settings, and its folder.

use std::{
    ffi::{CStr, OsStr},
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::{self, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use dexly_base::{
    machine::{Machine, files},
    process::{self, Launch},
};

use super::{Confinement, Rights, nine_p};
use crate::folder::WebFolder;

/// Not all of `/usr`: whoever may run the loader can start any program that they may read.
#[rustfmt::skip]
const SYSTEM: [&str; 15] = [
    "/etc", "/proc", "/sys", "/dev/random", "/dev/urandom", "/dev/zero", "/lib", "/lib64", "/usr/lib", "/usr/lib64",
    "/usr/share", "/usr/local/lib", "/usr/local/share", "/var/lib/ca-certificates", "/nix/store",
];
const CERTIFICATE_VARIABLES: [&str; 5] =
    ["OPENSSL_CONF", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];
/// A script's first line, or a program's table of segments, is within this many bytes.
const HEADER_LIMIT: u64 = 64 * 1024;
const LISTING_LIMIT: Duration = Duration::from_secs(10);

/// `launch`, able to do only what every agent needs and what `own` adds, where the kernel can see to that.
pub fn confined(machine: &Machine, launch: Launch, folder: &WebFolder, mut own: Rights) -> Result<Launch> {
    if Confinement::of_this_system() == Confinement::None {
        return Ok(launch);
    }
    own.read.extend(SYSTEM.map(PathBuf::from));
    let certificates = CERTIFICATE_VARIABLES.iter().filter_map(|name| launch.env.get(OsStr::new(name)));
    own.read.extend(certificates.filter_map(|path| path::absolute(path).ok()));
    own.read.extend(resolver_settings());
    // Not to write: a tool or an instruction that it left there would load in every later session.
    own.read.push(folder.root.clone());
    let temporary = folder.temporary();
    files::create_private_folder(&temporary)?;
    own.write.extend([temporary.clone(), "/dev/null".into()]);
    own.execute.push(launch.program.clone());
    for program in own.execute.clone() {
        allow_what_runs(machine, &program, &mut own)?;
    }
    nine_p::refuse(&own)?;
    Ok(Launch { confinement: Some(Arc::new(own)), ..launch.env("TMPDIR", temporary) })
}

/// A network manager keeps the file in a folder of its own, and replaces it when the network changes.
fn resolver_settings() -> Option<PathBuf> {
    let file = dunce::canonicalize("/etc/resolv.conf").ok()?;
    let own_folder = file.parent().filter(|folder| folder.parent().is_some_and(|above| above.starts_with("/run")));
    Some(own_folder.unwrap_or(&file).to_owned())
}

/// A script's interpreter; and the loader and libraries, which Nix, Homebrew and conda keep in places of their own.
fn allow_what_runs(machine: &Machine, program: &Path, rights: &mut Rights) -> Result<()> {
    let header = read_at(program, 0)?;
    for interpreter in interpreters(machine, &header).into_iter().chain(wrapped_by(program)) {
        if !rights.execute.contains(&interpreter) {
            rights.execute.push(interpreter.clone());
            allow_what_runs(machine, &interpreter, rights)?;
        }
    }
    let Some(offset) = loader_offset(&header) else { return Ok(()) };
    let name = read_at(program, offset as u64)?;
    let loader = Path::new(CStr::from_bytes_until_nul(&name)?.to_str()?);
    let listing = machine.launch(loader).args(["--list".as_ref(), files::real_path(program).as_os_str()]);
    let listing = process::run(&listing, LISTING_LIMIT)?.success("Listing the agent's libraries")?;
    let libraries = listing.lines().filter_map(|line| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0));
    for library in libraries.map(|library| files::real_path(library.as_ref())) {
        // OpenSSL fails on settings that it cannot read, and they lie beside its library's folder.
        if library.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libcrypto.")) {
            rights.read.extend(library.ancestors().nth(2).map(|prefix| prefix.join("ssl")));
            let homebrew = library.ancestors().find(|folder| folder.ends_with("Cellar")).and_then(Path::parent);
            let settings = |prefix: &Path| ["etc/openssl@3", "etc/ca-certificates"].map(|name| prefix.join(name));
            rights.read.extend(homebrew.into_iter().flat_map(settings));
        }
        rights.read.push(library);
    }
    rights.execute.push(loader.to_owned());
    Ok(())
}

/// Whether `program` only starts another, as a script or a version manager's shim does, which the kernel would stop.
pub fn is_wrapper(program: &Path, name: &str) -> bool {
    let has_that_name = |real: PathBuf| real.file_name().is_some_and(|own| own.to_string_lossy().contains(name));
    let is_script =
        || read_at(program, 0).is_ok_and(|header| header.starts_with(b"#!")) && wrapped_by(program).is_none();
    Confinement::of_this_system() != Confinement::None && (!has_that_name(files::real_path(program)) || is_script())
}

/// The Node or Bun that `launch` ends up in, past any wrapper.
pub fn runtime_behind(launch: Launch) -> Option<PathBuf> {
    let output = process::run(&launch.args(["-p", "process.execPath"]), LISTING_LIMIT).ok()?;
    Some(PathBuf::from(output.stdout.lines().last()?)).filter(|path| path.is_absolute() && files::is_executable(path))
}

/// Nix puts a wrapper in a program's place, and the program beside it.
fn wrapped_by(program: &Path) -> Option<PathBuf> {
    let wrapper = files::real_path(program);
    Some(wrapper.with_file_name(format!(".{}-wrapped", wrapper.file_name()?.display()))).filter(|real| real.is_file())
}

fn read_at(program: &Path, offset: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(program).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset))?;
        file.take(HEADER_LIMIT).read_to_end(&mut bytes)
    });
    read.with_context(|| format!("cannot read {}", program.display()))?;
    Ok(bytes)
}

/// From a line such as `#!/usr/bin/env node`.
fn interpreters(machine: &Machine, header: &[u8]) -> Vec<PathBuf> {
    let text = String::from_utf8_lossy(header.strip_prefix(b"#!").unwrap_or_default());
    let mut words = text.lines().next().unwrap_or_default().split_whitespace();
    let Some(first) = words.next().map(PathBuf::from) else { return Vec::new() };
    let named = words.find(|word| first.ends_with("env") && !word.starts_with('-'));
    [first].into_iter().chain(named.and_then(|name| machine.programs(name).next())).collect()
}

/// Of the `PT_INTERP` of a 64-bit little-endian ELF file, which `patchelf` may move to its end. A static program has none.
fn loader_offset(header: &[u8]) -> Option<usize> {
    const PT_INTERP: usize = 3;
    let number = |at: usize, size: usize| {
        Some(header.get(at..at.checked_add(size)?)?.iter().rfold(0, |number, byte| number << 8 | usize::from(*byte)))
    };
    if !header.starts_with(b"\x7fELF\x02\x01") {
        return None;
    }
    let table = number(0x20, 8)?;
    let entry_size = number(0x36, 2)?;
    let count = number(0x38, 2)?;
    let mut entries = (0..count).map_while(|index| table.checked_add(index * entry_size));
    let entry = entries.find(|entry| number(*entry, 4) == Some(PT_INTERP))?;
    number(entry + 8, 8)
}
