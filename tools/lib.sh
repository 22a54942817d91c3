# shellcheck shell=bash
# What the scripts here share. Each of them works from the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Pulumi never fetches anything on our behalf: the plugin that it would find is the official one.
export PULUMI_SKIP_UPDATE_CHECK=true PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true

# One line of progress.
step() {
  printf '==> %s\n' "$*"
}

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

have() {
  command -v "$1" > /dev/null
}

# need PROGRAM WHAT-FOR
need() {
  have "$1" || fail "$1 is not on PATH. It is needed $2."
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$* failed:"$'\n'"$output"
}

# The plugin's version.
version() {
  sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml
}

# This machine, as Pulumi and HashiCorp name platforms.
os() {
  case $(uname -s) in
    Linux) echo linux ;;
    Darwin) echo darwin ;;
    *) echo windows ;;
  esac
}

arch() {
  case $(uname -m) in
    arm64 | aarch64) echo arm64 ;;
    *) echo amd64 ;;
  esac
}
