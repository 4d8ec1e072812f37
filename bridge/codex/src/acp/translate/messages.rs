//! Streamed messages or thoughts. Many clients join all chunks, so a new message starts a paragraph.

use std::collections::HashSet;

use dexly_schema::acp::{ContentBlock, ContentChunk, TextContent};

#[derive(Default)]
pub struct Messages {
    /// The ids of the messages that have begun as deltas, and so are not sent again whole.
    streaming: HashSet<String>,
    last_id: Option<String>,
}

impl Messages {
    pub fn delta(&mut self, id: String, text: String) -> ContentChunk {
        self.streaming.insert(id.clone());
        self.chunk(id, text)
    }

    pub fn complete(&mut self, id: String, text: String) -> Option<ContentChunk> {
        let was_streamed = self.streaming.remove(&id);
        if was_streamed || text.is_empty() {
            return None;
        }
        Some(self.chunk(id, text))
    }

    /// Marks the message that was under way, if any, as cut off.
    pub fn cut(&mut self) -> Option<ContentChunk> {
        let id = self.last_id.clone().filter(|id| self.streaming.contains(id));
        self.streaming.clear();
        id.map(|id| self.chunk(id, "\n\n*(Cut off here. Codex tries again.)*".into()))
    }

    pub fn chunk(&mut self, id: String, mut text: String) -> ContentChunk {
        if self.last_id.replace(id.clone()).is_some_and(|last| last != id) {
            text.insert_str(0, "\n\n");
        }
        chunk(id, ContentBlock::Text(TextContent::new(text)))
    }
}

pub fn chunk(id: String, content: ContentBlock) -> ContentChunk {
    ContentChunk { message_id: Some(id.into()), ..ContentChunk::new(content) }
}
