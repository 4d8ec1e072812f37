name: drift

# Fails when the newest Codex or ACP would break what we use. docs/agent-versions.md says what to do then.
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  drift:
    strategy:
      fail-fast: false
      matrix:
        protocol: [codex, acp]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    env:
      PROTOCOL: ${{ matrix.protocol }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --package dexly-codegen
      - run: target/debug/dexly-codegen drift "$PROTOCOL@latest"
      - if: failure()
        run: target/debug/dexly-codegen drift "$PROTOCOL@latest" --format junit > drift.xml
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: drift-${{ matrix.protocol }}
          path: drift.xml
