//! Rebuilds a prompt so that nothing in it is a command, and the agent has no file to open for it.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use dexly_base::wire::rpc::RpcError;
use dexly_schema::acp::{ContentBlock, ImageContent, TextContent};
use url::Url;

use super::state::invalid;
use crate::workspace::{Attachment, Tools};

/// In one prompt. They are read while the port waits.
const LINK_LIMIT: usize = 32;

/// Agents run a prompt that starts with a slash as a command, and OpenCode then runs the shell snippets in it.
/// They trim white space first, which this is not.
const ZERO_WIDTH_SPACE: &str = "\u{200b}";

/// `names_workspace` is for an agent that believes itself to be in our folder.
pub fn defuse(
    blocks: Vec<ContentBlock>,
    tools: &Tools,
    workspace: &Path,
    names_workspace: bool,
) -> Result<Vec<ContentBlock>, RpcError> {
    if blocks.iter().filter(|block| matches!(block, ContentBlock::ResourceLink(_))).count() > LINK_LIMIT {
        return Err(RpcError::invalid_params(format!("a prompt may have up to {LINK_LIMIT} links")));
    }
    let mut blocks = blocks.into_iter().map(|block| confine(block, tools, workspace)).collect::<Result<Vec<_>, _>>()?;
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

fn confine(block: ContentBlock, tools: &Tools, workspace: &Path) -> Result<ContentBlock, RpcError> {
    Ok(match block {
        ContentBlock::ResourceLink(link) => match Url::parse(&link.uri).ok().filter(|url| url.scheme() == "file") {
            Some(url) => {
                let path = url.to_file_path().map_err(|()| RpcError::invalid_params("a link names no local file"))?;
                match tools.attachment(workspace, &path).map_err(invalid)? {
                    Attachment::Text(content) => text(content),
                    Attachment::Image { mime_type, bytes } => {
                        ContentBlock::Image(ImageContent::new(BASE64_STANDARD.encode(bytes), mime_type.to_owned()))
                    }
                }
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
