// A worker, since loading the grammars takes long and a text can make one slow.
import highlighter from "highlight.js/lib/common";

addEventListener(
  "message",
  ({ data: { text, language }, ports: [reply] }: MessageEvent<{ text: string; language: string }>) => {
    if (highlighter.getLanguage(language)) reply.postMessage(highlighter.highlight(text, { language }).value);
  },
);
