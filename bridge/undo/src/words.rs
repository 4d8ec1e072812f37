//! An error as people read it.

use std::io::{self, ErrorKind};

use anyhow::Error;

/// The whole chain, with no error numbers and no full stop.
pub fn cause(error: &Error) -> String {
    let links = error.chain().map(|link| {
        let text = link.to_string();
        match link.downcast_ref::<io::Error>().map(io::Error::kind) {
            Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                "the disk is full. Make room, and try again".to_owned()
            }
            _ => text.split_once(" (os error ").map_or(text.as_str(), |(words, _)| words).to_owned(),
        }
    });
    links.collect::<Vec<_>>().join(": ")
}

pub fn sentence(error: &Error) -> String {
    let mut text = format!("{}.", cause(error));
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
