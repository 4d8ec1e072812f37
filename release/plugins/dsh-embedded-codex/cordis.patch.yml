# A patch replaces a row's whole config, so the stock presets are repeated. Their ids and effects are unchanged.
- id: permission
  config:
    presets:
      read-only: { sandbox: read-only, approval: ask }
      workspace-write: { sandbox: workspace-write, approval: ask, name: Ask for approval }
      approve-for-me:
        sandbox: workspace-write
        approval: ask
        name: Approve for me
        description: In Codex Mode a reviewing model answers approvals. In other modes you are asked.
      danger-full-access: { sandbox: danger-full-access, approval: never, name: Full access }
- insert:
    - id: embedded-codex
      name: dsh-embedded-codex
