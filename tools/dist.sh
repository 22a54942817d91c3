#!/usr/bin/env bash
# Builds the plugin for this machine, and packs it into dist/ under the name that `pulumi plugin install` asks for.
# usage: dist.sh [BINARY FOLDER]     packs a binary that is already built
# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

name=pulumi-resource-nomad

# Builds, and sets $binary. On Linux and Windows it is static, so that it asks for no C runtime.
build() {
  local target musl
  need cargo "to build the plugin"
  target=$(rustc --print host-tuple)
  if [[ $target == *-linux-gnu ]]; then
    musl=${target%-gnu}-musl
    if [[ -d $(rustc --print target-libdir --target "$musl") ]]; then
      target=$musl
      # The little C that there is calls nothing but memcpy and its like, so glibc's headers do where musl's are missing.
      have musl-gcc || export TARGET_CC=cc TARGET_CFLAGS=-U_FORTIFY_SOURCE
    elif [[ -f $(cc -print-file-name=libc.a) ]]; then
      step "Linking glibc statically. For musl, which needs no NSS library at run time: rustup target add $musl"
      export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static"
    else
      step "This binary will need this machine's glibc or a later one. For a static one: rustup target add $musl"
    fi
  elif [[ $target == *-windows-msvc ]]; then
    export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static"
  fi
  step "Building for $target"
  cargo build --locked --release --target "$target"
  binary=${CARGO_TARGET_DIR:-target}/$target/release/$name
  [[ $(os) != windows ]] || binary+=.exe
}

if (($#)); then
  binary=$1
else
  build
fi
folder=${2:-dist}
archive=$name-v$(version)-$(os)-$(arch).tar.gz

mkdir -p "$folder"
staged=$(mktemp -d)
trap 'rm -rf "$staged"' EXIT
cp "$binary" LICENSE "$staged/"
tar -czf "$folder/$archive" -C "$staged" "$(basename "$binary")" LICENSE

cd "$folder"
if have sha256sum; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi > SHA256SUMS
step "Wrote $folder/$archive and $folder/SHA256SUMS"
