//! A named pipe that only its owner can open. Its file in the sockets' folder holds its name.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::windows::fs::OpenOptionsExt,
    path::Path,
};

use dexly_base::process::random_token;
use interprocess::os::windows::{
    named_pipe::{DuplexPipeStream, PipeListener, PipeListenerOptions, pipe_mode::Bytes},
    security_descriptor::SecurityDescriptor,
};
use widestring::u16cstr;

use super::Stream;

const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;

pub struct Listener {
    pipe: PipeListener<Bytes, Bytes>,
    /// The system removes it even if we are killed, so it never names a pipe that another user has made since.
    _file: File,
}

pub fn listen(file: &Path) -> io::Result<Listener> {
    let name = random_token();
    let only_the_owner = SecurityDescriptor::deserialize(u16cstr!("D:P(A;;GA;;;OW)"))?;
    let options = PipeListenerOptions::new().path(pipe_path(&name)).security_descriptor(Some(only_the_owner));
    let pipe = options.create_duplex::<Bytes>()?;
    // While it is empty the file looks abandoned, so it gets its name last.
    let draft = file.with_extension("new");
    let mut held = File::options().write(true).create_new(true).custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(&draft)?;
    held.write_all(name.as_bytes())?;
    fs::rename(draft, file)?;
    Ok(Listener { pipe, _file: held })
}

impl Listener {
    pub fn accept(&self) -> io::Result<Stream> {
        Ok(split(self.pipe.accept()?))
    }
}

pub fn connect(file: &Path) -> io::Result<Stream> {
    Ok(split(DuplexPipeStream::connect_by_path(pipe_path(&fs::read_to_string(file)?))?))
}

fn pipe_path(name: &str) -> String {
    format!(r"\\.\pipe\dexly-browser-{name}")
}

fn split(stream: DuplexPipeStream<Bytes>) -> Stream {
    let (input, output) = stream.split();
    Stream { input: Box::new(input), output: Box::new(output) }
}
