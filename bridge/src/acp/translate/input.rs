//! What the client sends, for Codex. An error is a sentence for the client.

use dexly_schema::{
    acp::{ContentBlock, EmbeddedResourceResource, McpServer},
    codex::UserInput,
};
use serde_json::{Map, Value, json};

pub fn prompt(blocks: Vec<ContentBlock>) -> Result<Vec<UserInput>, String> {
    if blocks.is_empty() {
        return Err("The prompt is empty.".into());
    }
    let text = |text| Ok(UserInput::Text { text, text_elements: Vec::new() });
    let image = |mime_type: &str, data: &str| {
        Ok(UserInput::Image { url: format!("data:{mime_type};base64,{data}"), detail: None })
    };
    let translate = |block| match block {
        ContentBlock::Text(block) => text(block.text),
        ContentBlock::Image(block) => image(&block.mime_type, &block.data),
        ContentBlock::ResourceLink(link) => text(format!("[{}]({})", link.name, link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            EmbeddedResourceResource::TextResourceContents { uri, text: content, .. } => {
                text(format!("<context ref={}>\n{content}\n</context>", json!(uri)))
            }
            EmbeddedResourceResource::BlobResourceContents { mime_type: Some(kind), blob, .. }
                if kind.starts_with("image/") =>
            {
                image(&kind, &blob)
            }
            EmbeddedResourceResource::BlobResourceContents { .. } => {
                Err("Codex takes no binary resource but images. Send a resource link.".into())
            }
        },
        ContentBlock::Audio(_) => Err("Codex takes no audio.".into()),
    };
    blocks.into_iter().map(translate).collect()
}

/// Config overrides that add `servers` to the user's own. Codex would merge two of one name, and so could send the
/// user's token for one to the address of the other.
pub fn mcp_config(servers: &Map<String, Value>, taken: &[String]) -> Map<String, Value> {
    let entry = |(name, settings): (&String, &Value)| {
        let mut free = name.clone();
        while taken.contains(&free) || (free != *name && servers.contains_key(&free)) {
            free += "_client";
        }
        (format!("mcp_servers.{free}"), settings.clone())
    };
    servers.iter().map(entry).collect()
}

/// Codex's settings for each of the client's MCP servers, by name.
pub fn mcp_servers(servers: &[McpServer]) -> Result<Map<String, Value>, String> {
    let mut config = Map::new();
    for server in servers {
        let pair = |name: &String, value: &String| (name.clone(), Value::from(value.as_str()));
        let (name, settings) = match server {
            McpServer::Http { name, url, headers, .. } => (
                name,
                json!({ "url": url, "http_headers": headers.iter().map(|header| pair(&header.name, &header.value)).collect::<Map<_, _>>() }),
            ),
            McpServer::Sse { name, .. } => {
                return Err(format!("Codex cannot reach the MCP server {name} over SSE. Use HTTP or stdio."));
            }
            McpServer::Stdio { name, command, args, env, .. } => (
                name,
                json!({ "command": command, "args": args, "env": env.iter().map(|item| pair(&item.name, &item.value)).collect::<Map<_, _>>() }),
            ),
        };
        // Codex allows only these characters, and a dot would start another key.
        let plain = name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
        if plain.is_empty() || config.insert(plain, settings).is_some() {
            return Err(format!("The MCP server \"{name}\" needs a name of its own, in letters, digits, - and _."));
        }
    }
    Ok(config)
}
