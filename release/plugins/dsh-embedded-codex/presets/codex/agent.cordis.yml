- id: codex-mode
  name: ../../preset.mjs
# Codex has its own instructions. This keeps the harness from logging context that Codex is never sent.
- id: persona
  name: "@deepseek-ai/dsh-persona"
  config:
    text: Codex supplies its own instructions.
    # Its name from 0.1.3.
    prefix: Codex supplies its own instructions.
    complete: true
    includeRuntimeContext: false
