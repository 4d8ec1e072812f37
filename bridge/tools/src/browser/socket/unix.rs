//! A Unix socket, in a folder that only the user can enter.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::{
        fs::{PermissionsExt, symlink},
        net::{SocketAddr, UnixListener, UnixStream},
    },
    path::Path,
};

use dexly_base::process::random_token;

use super::Stream;

pub struct Listener(UnixListener);

pub fn listen(file: &Path) -> io::Result<Listener> {
    // The folder may have been there, with wider rights.
    fs::set_permissions(folder_of(file), Permissions::from_mode(0o700))?;
    // Until it listens a socket looks abandoned, so it gets its name last.
    let draft = file.with_extension("new");
    let listener = by_short_path(&draft, |path| UnixListener::bind(path))?;
    fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
    fs::rename(draft, file)?;
    Ok(Listener(listener))
}

impl Listener {
    pub fn accept(&self) -> io::Result<Stream> {
        split(self.0.accept()?.0)
    }
}

pub fn connect(file: &Path) -> io::Result<Stream> {
    split(by_short_path(file, |path| UnixStream::connect(path))?)
}

fn split(stream: UnixStream) -> io::Result<Stream> {
    Ok(Stream { input: Box::new(stream.try_clone()?), output: Box::new(Output(stream)) })
}

/// Ends the connection when it is dropped, though another thread still reads.
struct Output(UnixStream);

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // It fails only when the other side has already gone.
        let _ = self.0.shutdown(std::net::Shutdown::Both);
    }
}

/// A socket's address holds about 100 bytes. A longer path is reached through a link, which gives nobody a further right.
fn by_short_path<T>(file: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    if SocketAddr::from_pathname(file).is_ok() {
        return open(file);
    }
    // Not TMPDIR, which may be as long.
    let link = Path::new("/tmp").join(format!("dexly-{}", random_token()));
    symlink(folder_of(file), &link)?;
    let opened = open(&link.join(file.file_name().unwrap_or_default()));
    fs::remove_file(link)?;
    opened
}

fn folder_of(file: &Path) -> &Path {
    file.parent().expect("a socket is in the sockets' folder")
}
