- id: codex-mode
  name: ../../preset.mjs
# Codex has its own instructions. This keeps the harness from logging context that Codex is never sent.
- id: persona
  name: "@deepseek-ai/dsh-persona"
  config: { text: Codex supplies its own instructions., complete: true, includeRuntimeContext: false }
