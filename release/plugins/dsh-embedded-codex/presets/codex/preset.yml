name: Codex Mode
description: Work with Codex on your ChatGPT login. Codex runs the model, tools, sandbox and approvals.
order: 10
