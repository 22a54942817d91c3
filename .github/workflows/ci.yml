name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: check
            command: .ci/run
          - name: nomad-versions
            command: make test-matrix
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/pulumi/go.mod
          cache-dependency-path: "**/go.sum"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - id: python
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: .tools
          key: tools-${{ matrix.name }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('tools/setup.sh', 'tools/requirements.txt', 'tools/*/go.sum', 'tests/drivers/typescript/package-lock.json') }}
      - run: ${{ matrix.command }}
