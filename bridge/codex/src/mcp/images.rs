//! A call's `images`, as Codex's input.

use std::path::Path;

use anyhow::{Result, ensure};
use dexly_schema::codex::UserInput;

const ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// How much of a wrong entry its error quotes.
const QUOTE_LIMIT: usize = 200;

/// Codex reads a file itself, outside its sandbox, and for one that it cannot read it tells only the model.
pub fn input(image: String, cwd: &str, has_read_limits: bool) -> Result<UserInput> {
    if image.starts_with("data:image/") {
        return Ok(UserInput::Image { url: image });
    }
    ensure!(
        !has_read_limits,
        "Codex's permission profile may deny reading an image's file. Send the image as a `data:image/…` URL."
    );
    let path = Path::new(cwd).join(&image);
    let is_image =
        path.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)));
    ensure!(
        is_image && path.is_file(),
        "Each of `images` must be a `data:image/…` URL or a PNG, JPEG, GIF or WebP file, and {} is not.",
        &image[..image.floor_char_boundary(QUOTE_LIMIT)]
    );
    Ok(UserInput::LocalImage { path: path.to_string_lossy().into_owned() })
}
