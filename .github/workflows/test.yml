name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Ubuntu ships its browsers as snaps, which cannot use a profile in a temporary folder.
    container:
      image: node:24-bookworm
      options: --init --shm-size=2g
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.96.0
        with:
          targets: wasm32-unknown-unknown
          components: clippy, rustfmt
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/browser-mcp/tools
            target
          key: ${{ runner.os }}-${{ hashFiles('Cargo.lock', 'xtask/src/setup.rs') }}
          restore-keys: ${{ runner.os }}-
      - run: scripts/test
