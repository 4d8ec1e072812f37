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
# The harness's `/plan` and its chip, which choose Codex's plan mode.
- id: planning
  name: cordis:group
  group: true
  isolate:
    planMode: true
  config:
    - id: plan-mode
      name: "@deepseek-ai/dsh-plan-mode"
      config:
        section: Codex is in plan mode.
