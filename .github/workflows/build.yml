name: build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  conformance:
    runs-on: ubuntu-24.04
    # Debian has Chromium as a package, and the tests make namespaces.
    container:
      image: rust:1.95.0-bookworm
      options: --privileged --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: git config --global --add safe.directory '*'
      - run: rustup component add clippy rustfmt
      - run: bash .ci/run

  binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          # musl links statically, so these run on any distribution, however old its C library.
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: darwin-x64, runner: macos-15, target: x86_64-apple-darwin }
          - { platform: win32-x64, runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { platform: win32-arm64, runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
      EXE: ${{ startsWith(matrix.platform, 'win32') && '.exe' || '' }}
      # A fresh Windows has no Visual C++ runtime.
      RUSTFLAGS: ${{ startsWith(matrix.platform, 'win32') && '-C target-feature=+crt-static' || '' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: npm ci && npm run build
        working-directory: release/extension
      - run: cargo test --locked --workspace --lib --target "$TARGET"
      # Apart, so that the tools' dependencies add no feature to dexly's.
      - run: cargo build --locked --release --package dexly-conformance --package dexly-codegen --target "$TARGET"
      - run: cargo build --locked --release --package dexly --target "$TARGET"
      - name: Install, check and uninstall on this system
        run: |
          mkdir -p "binaries/$PLATFORM"
          cp "target/$TARGET/release/"dexly{,-conformance,-codegen}"$EXE" "binaries/$PLATFORM/"
          for command in install doctor uninstall; do "binaries/$PLATFORM/dexly$EXE" "$command"; done
      - name: Run the end-to-end tests that need nothing of Linux
        # The Intel build for macOS runs beside a Node for Arm.
        if: matrix.platform != 'darwin-x64'
        run: |
          node conformance/rig/prepare-codex.mjs
          DEXLY_TEST_PROFILE="$TARGET/release" node --test conformance/e2e/portable.test.mjs conformance/e2e/undo-portable.test.mjs
      - run: cargo run --locked --package dexly-release -- pack --binaries binaries
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.platform }}
          path: binaries

  pack:
    needs: [conformance, binary]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          path: binaries
          merge-multiple: true
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: npm ci && npm run build
        working-directory: release/extension
      - run: cargo run --locked --package dexly-release -- pack --binaries binaries
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            binaries
            target/npm
