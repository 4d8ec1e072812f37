//! The system as a value, our folder, files, the log, the captured environment, Node and npm.

pub mod capture;
pub mod editor;
pub mod files;
pub mod layout;
pub mod log;
pub mod node;
pub mod npm;
pub mod os;
pub mod places;
mod progress;
pub mod quarantine;
pub mod recording;
pub mod shim;
mod system;
pub mod version;

pub use self::{
    progress::Progress,
    system::{HOME_VARIABLE, Machine, Probing, UnreadableFolder},
};
