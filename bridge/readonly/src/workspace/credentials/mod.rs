//! What holds credentials, and so is never read for the model.

mod content;
mod names;

pub use self::{
    content::{has_private_key, token_pattern},
    names::{FolderContent, IN_HOME, folder_content, is_credential_file, is_in_store, is_source_file},
};
