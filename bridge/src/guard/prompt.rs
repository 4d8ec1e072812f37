//! Rebuilds a prompt so that nothing in it is a command, and it attaches no file from outside the workspace.

use std::path::Path;

use dexly_schema::acp::{ContentBlock, TextContent};
use url::Url;

use crate::{wire::rpc::RpcError, workspace};

/// Agents run a prompt that starts with a slash as a command, and OpenCode then runs the shell snippets in it.
/// They trim white space first, which this is not.
const ZERO_WIDTH_SPACE: &str = "\u{200b}";

/// `names_workspace` is for an agent that believes itself to be in our folder.
pub fn defuse(
    blocks: Vec<ContentBlock>,
    workspace: &Path,
    names_workspace: bool,
) -> Result<Vec<ContentBlock>, RpcError> {
    let mut blocks = blocks.into_iter().map(|block| confine(block, workspace)).collect::<Result<Vec<_>, _>>()?;
    let texts =
        blocks.iter().filter_map(|block| if let ContentBlock::Text(block) = block { Some(&block.text) } else { None });
    let first = texts
        .flat_map(|text| text.chars())
        .find(|character| character.is_ascii_graphic() || character.is_alphanumeric());
    if names_workspace {
        blocks.insert(0, text(format!("{ZERO_WIDTH_SPACE}Workspace: {}\n", workspace.display())));
    } else if first == Some('/') {
        blocks.insert(0, text(ZERO_WIDTH_SPACE.to_owned()));
    }
    Ok(blocks)
}

fn confine(block: ContentBlock, workspace: &Path) -> Result<ContentBlock, RpcError> {
    Ok(match block {
        ContentBlock::ResourceLink(mut link) => match Url::parse(&link.uri).ok().filter(|url| url.scheme() == "file") {
            Some(url) => {
                let real = url.to_file_path().ok().and_then(|path| workspace::readable(workspace, &path));
                let real = real.and_then(|path| Url::from_file_path(path).ok());
                link.uri = real
                    .ok_or_else(|| {
                        RpcError::invalid_params("a linked file is missing, outside the workspace, or a .env file")
                    })?
                    .into();
                ContentBlock::ResourceLink(link)
            }
            // Agents have their own ways to open other schemes, such as `zed:`.
            None => text(link.uri),
        },
        ContentBlock::Image(image) if image.data.is_empty() => {
            return Err(RpcError::invalid_params("an image must carry its data, not an address to fetch"));
        }
        other => other,
    })
}

fn text(text: String) -> ContentBlock {
    ContentBlock::Text(TextContent::new(text))
}
