- insert:
    - id: codex-mcp
      name: dsh-codex-mcp
