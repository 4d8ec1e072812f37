//! Rebuilds a prompt so that nothing in it is a command, and the agent has no file to open for it.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use dexly_base::wire::rpc::RpcError;
use dexly_schema::acp::{ContentBlock, ImageContent, TextContent};
use url::Url;

use super::refusal::invalid;
use crate::workspace::Attachment;

/// In one prompt. The client's later messages wait while they are read.
const LINK_LIMIT: usize = 32;

/// Agents run a prompt that starts with a slash as a command, and OpenCode then runs the shell snippets in it.
/// They trim white space first, which this is not.
const ZERO_WIDTH_SPACE: &str = "\u{200b}";

/// Replaces each link to a file by what `read_link` gives, and any other link by its address as text.
pub fn inline_links(
    blocks: Vec<ContentBlock>,
    read_link: impl Fn(&Path) -> anyhow::Result<Attachment>,
) -> Result<Vec<ContentBlock>, RpcError> {
    if blocks.iter().filter(|block| matches!(block, ContentBlock::ResourceLink(_))).count() > LINK_LIMIT {
        return Err(RpcError::invalid_params(format!("a prompt may have up to {LINK_LIMIT} links")));
    }
    let inline = |block| match block {
        ContentBlock::ResourceLink(link) => inline_link(link.uri, &read_link),
        ContentBlock::Image(image) if image.data.is_empty() => {
            Err(RpcError::invalid_params("an image must carry its data, not an address to fetch"))
        }
        other => Ok(other),
    };
    blocks.into_iter().map(inline).collect()
}

fn inline_link(uri: String, read_link: impl Fn(&Path) -> anyhow::Result<Attachment>) -> Result<ContentBlock, RpcError> {
    // Agents have their own ways to open other schemes, such as `zed:`.
    let Some(url) = Url::parse(&uri).ok().filter(|url| url.scheme() == "file") else { return Ok(text(uri)) };
    let path = url.to_file_path().map_err(|()| RpcError::invalid_params("a link names no local file"))?;
    Ok(match read_link(&path).map_err(invalid)? {
        Attachment::Text(content) => text(content),
        Attachment::Image { mime_type, bytes } => {
            ContentBlock::Image(ImageContent::new(BASE64_STANDARD.encode(bytes), mime_type.to_owned()))
        }
    })
}

/// Makes sure that the prompt does not start with a slash. If a workspace is given, it starts by naming that.
pub fn without_command(mut blocks: Vec<ContentBlock>, workspace: Option<&Path>) -> Vec<ContentBlock> {
    if let Some(workspace) = workspace {
        blocks.insert(0, text(format!("{ZERO_WIDTH_SPACE}Workspace: {}\n", workspace.display())));
    } else if first_visible_character(&blocks) == Some('/') {
        blocks.insert(0, text(ZERO_WIDTH_SPACE.to_owned()));
    }
    blocks
}

fn first_visible_character(blocks: &[ContentBlock]) -> Option<char> {
    let is_visible = |character: &char| character.is_ascii_graphic() || character.is_alphanumeric();
    blocks.iter().find_map(|block| match block {
        ContentBlock::Text(block) => block.text.chars().find(is_visible),
        _ => None,
    })
}

fn text(text: String) -> ContentBlock {
    ContentBlock::Text(TextContent::new(text))
}
