//! The browsers among a Mac's apps.
//!
//! `Application Support` is never listed: a look into some of its folders, such as AddressBook, raises a privacy prompt.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use dexly_base::machine::{Machine, files, os::Os};

const INFO_LIMIT: u64 = 1 << 20;

pub fn has(machine: &Machine, name: &str) -> bool {
    machine.os == Os::MacOs && app_folders(machine).iter().any(|folder| folder.join(format!("{name}.app")).is_dir())
}

/// Where each app that opens web addresses may keep its profiles.
pub fn browsers_folders(machine: &Machine) -> Vec<PathBuf> {
    let support = machine.in_home("Library/Application Support");
    let mut folders = Vec::new();
    for app in app_folders(machine).iter().flat_map(|folder| files::entries(folder)) {
        let Some(info) = info_of(&app).filter(|info| info.contains("<string>https</string>")) else { continue };
        folders.extend(app.file_stem().map(|name| support.join(name)));
        folders.extend(product_folder(&info).map(|name| support.join(name)));
    }
    folders
}

fn app_folders(machine: &Machine) -> [PathBuf; 2] {
    ["/Applications".into(), machine.in_home("Applications")]
}

/// `None` also for a binary property list.
fn info_of(app: &Path) -> Option<String> {
    let mut text = String::new();
    File::open(app.join("Contents/Info.plist")).ok()?.take(INFO_LIMIT).read_to_string(&mut text).ok()?;
    Some(text)
}

/// Chromium takes its user folder's name from this key.
fn product_folder(info: &str) -> Option<&str> {
    let (_, rest) = info.split_once("<key>CrProductDirName</key>")?;
    let (name, _) = rest.trim_start().strip_prefix("<string>")?.split_once("</string>")?;
    Some(name)
}
