name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the crate's version
        run: grep -F "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup default 1.95
      - name: Install musl
        if: runner.os == 'Linux'
        run: |
          rustup target add "$(uname -m)-unknown-linux-musl"
          sudo apt-get update
          sudo apt-get install --yes musl-tools
      - run: tools/dist.sh
      - name: Run what was packed
        run: |
          mkdir unpacked
          tar -xzf dist/*.tar.gz -C unpacked
          unpacked/pulumi-resource-nomad --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
