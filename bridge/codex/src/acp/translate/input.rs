//! What the client sends, for Codex. An error is a sentence for the client.

use std::collections::BTreeMap;

use dexly_base::wire::rpc;
use dexly_schema::{
    acp::{ContentBlock, EmbeddedResourceResource, McpServer},
    codex::UserInput,
};
use serde_json::{Map, Value, json};

use crate::app_server::Notice;

/// Starts the line that the `web-readonly` guard puts in front of a prompt.
pub const GUARDS_MARK: char = '\u{200b}';

pub struct Prompt {
    pub items: Vec<UserInput>,
    /// A notice for each block that Codex cannot take.
    pub left_out: Vec<Notice>,
}

pub fn prompt(blocks: Vec<ContentBlock>) -> Result<Prompt, String> {
    let image = |mime_type: &str, data: &str| UserInput::Image { url: format!("data:{mime_type};base64,{data}") };
    let mut items = Vec::new();
    let mut left_out = Vec::new();
    for block in blocks {
        items.push(match block {
            ContentBlock::Text(block) => text(block.text),
            ContentBlock::Image(block) => image(&block.mime_type, &block.data),
            ContentBlock::ResourceLink(link) => text(format!("[{}]({})", link.name, link.uri)),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents { uri, text: content, .. } => {
                    text(format!("<context ref={}>\n{content}\n</context>", rpc::text(&uri)))
                }
                EmbeddedResourceResource::BlobResourceContents { mime_type: Some(kind), blob, .. }
                    if kind.starts_with("image/") =>
                {
                    image(&kind, &blob)
                }
                EmbeddedResourceResource::BlobResourceContents { uri, .. } => {
                    let reason = "Codex takes no binary content but images, and got only its address".to_owned();
                    left_out.push(Notice::warning(format!("The content of {uri} was not sent"), Some(reason)));
                    text(format!("<context ref={}>(Its binary content was not sent.)</context>", rpc::text(&uri)))
                }
            },
            ContentBlock::Audio(_) => {
                left_out.push(Notice::warning("Codex takes no audio, so that was not sent", None));
                continue;
            }
        });
    }
    if items.is_empty() {
        let problem = if left_out.is_empty() { "The prompt is empty." } else { "Codex takes no audio. Send text." };
        return Err(problem.into());
    }
    Ok(Prompt { items, left_out })
}

pub fn text(text: String) -> UserInput {
    UserInput::Text { text }
}

pub fn first_text(blocks: &[ContentBlock]) -> Option<&str> {
    blocks.iter().find_map(|block| match block {
        ContentBlock::Text(block) if !block.text.starts_with(GUARDS_MARK) => Some(block.text.as_str()),
        _ => None,
    })
}

/// Config overrides that add `servers` to the user's own. Codex would merge two of one name, and so could send the
/// user's token for one to the address of the other.
pub fn mcp_config(servers: &Map<String, Value>, taken: &[String]) -> Map<String, Value> {
    let mut config = Map::new();
    for (name, settings) in servers {
        let mut free_name = name.clone();
        while taken.contains(&free_name) || (free_name != *name && servers.contains_key(&free_name)) {
            free_name += "_client";
        }
        config.insert(format!("mcp_servers.{free_name}"), settings.clone());
    }
    config
}

/// Codex's settings for each of the client's MCP servers, by name.
pub fn mcp_servers(servers: &[McpServer]) -> Result<Map<String, Value>, String> {
    let mut config = Map::new();
    for server in servers {
        let (McpServer::Http { name, .. } | McpServer::Sse { name, .. } | McpServer::Stdio { name, .. }) = server;
        // These are entries of Codex's config.toml, which its schema does not describe.
        let settings = match server {
            McpServer::Http { url, headers, .. } => {
                let headers: BTreeMap<_, _> = headers.iter().map(|header| (&header.name, &header.value)).collect();
                json!({ "url": url, "http_headers": headers })
            }
            McpServer::Stdio { command, args, env, .. } => {
                let env: BTreeMap<_, _> = env.iter().map(|variable| (&variable.name, &variable.value)).collect();
                json!({ "command": command, "args": args, "env": env })
            }
            McpServer::Sse { .. } => {
                return Err(format!("Codex cannot reach the MCP server {name} over SSE. Use HTTP or stdio."));
            }
        };
        // Codex allows only these characters, and a dot would start another key.
        let plain_name = name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
        if plain_name.is_empty() || config.contains_key(&plain_name) {
            return Err(format!("The MCP server \"{name}\" needs a name of its own, in letters, digits, - and _."));
        }
        config.insert(plain_name, settings);
    }
    Ok(config)
}
