name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container:
      image: node:26-bookworm
      # The client tests create network and PID namespaces.
      options: --privileged
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: bash .ci/run

  portability:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: npm ci
      - run: npm run typecheck
      - run: npm test
        env:
          # These runners lack PostgreSQL and Chromium, whose tests fail instead of skipping if CI is set.
          CI: ""
