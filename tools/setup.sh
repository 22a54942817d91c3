#!/usr/bin/env bash
# Puts third-party programs into .tools/, each once. Remove that folder to start afresh.
# usage: setup.sh (nomad | nomad=VERSION | pulumi | pulumi=VERSION | python | python-host | node | linters | rust | go)...
#
# The last two are the user's to install, and are only looked for.
# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

# The other pins are in tools/*/go.mod, tools/requirements.txt and tests/drivers/typescript/package.json.
nomad_version=1.11.3
# The newest that conda-forge has.
python_host_version=3.125.0
# What that host installs into each virtual environment.
python_host_packages=(setuptools==80.9.0 wheel==0.45.1)
linters=(actionlint=1.7.12 cargo-deny=0.19.0 ruff=0.16.9 shellcheck=0.11.0)

tools=$PWD/.tools
mkdir -p "$tools/bin"

# Whether the first version is the second or a later one.
at_least() {
  [[ $(printf '%s\n' "$1" "$2" | sort -V | head -n 1) == "$2" ]]
}

# The version that a program reports, or nothing if it does not run. Pulumi writes a log even for that.
version_of() {
  { PULUMI_HOME=$tools/pulumi-home "$1" version 2> /dev/null || true; } | sed -n '1s/^[^0-9]*\([0-9.]*\).*/\1/p'
}

# Whether FOLDER was last filled from exactly the list on standard input. `filled FOLDER` records that it was.
is_current() {
  cmp -s - "$1/.pins"
}

filled() {
  cat > "$1/.pins"
}

conda() {
  local folder=$1
  shift
  rm -rf "$folder"
  quietly micromamba create --yes --prefix "$folder" --channel conda-forge "$@"
}

download_nomad() {
  local version=$1 folder=$2 program
  local from=${NOMAD_RELEASES:-https://releases.hashicorp.com/nomad}/$version
  local zip sums=nomad_${version}_SHA256SUMS
  zip=nomad_${version}_$(os)_$(arch).zip
  for program in curl sha256sum unzip; do need $program "to download Nomad, where micromamba is missing"; done
  mkdir -p "$folder/bin"
  (
    cd "$folder"
    quietly curl --fail --location --remote-name-all "$from/$zip" "$from/$sums"
    grep -F " $zip" "$sums" | sha256sum --check --status || fail "$zip does not match its checksum"
    quietly unzip -o "$zip" nomad -d bin
    rm "$zip" "$sums"
  )
}

# fetch_nomad VERSION FOLDER
fetch_nomad() {
  if [[ $(version_of "$2/bin/nomad") == "$1" ]]; then
    return
  elif have micromamba; then
    step "Installing Nomad $1 from conda-forge"
    conda "$2" "nomad=$1"
  else
    step "Downloading Nomad $1 from HashiCorp"
    download_nomad "$1" "$2"
  fi
}

setup_nomad() {
  local series=${nomad_version%.*}
  [[ $(os) == linux ]] || fail "the demo and the tests run on Linux only"
  if [[ $(version_of "$tools/bin/nomad") == "$series".* ]]; then
    return
  elif [[ $(version_of nomad) == "$series".* ]]; then
    step "Using $(command -v nomad)"
    ln -sf "$(command -v nomad)" "$tools/bin/nomad"
  else
    fetch_nomad $nomad_version "$tools/nomad"
    ln -sf ../nomad/bin/nomad "$tools/bin/nomad"
  fi
}

# Whether this CLI is new enough and has the YAML host beside it.
suits() {
  [[ -x $1 && -x $(dirname "$(realpath "$1")")/pulumi-language-yaml ]] && at_least "$(version_of "$1")" "$2"
}

setup_pulumi() {
  local module=github.com/pulumi/pulumi version found
  version=$(sed -n "s|.*$module/pkg/v3 v\([0-9.]*\).*|\1|p" tools/pulumi/go.mod)
  suits "$tools/bin/pulumi" "$version" && return
  rm -f "$tools/bin/pulumi" "$tools/bin/pulumi-language-yaml"

  found=$(command -v pulumi || true)
  if suits "$found" "$version"; then
    step "Using $found"
    found=$(realpath "$found")
    ln -s "$found" "$found-language-yaml" "$tools/bin/"
    return
  fi

  need go "to build Pulumi $version, where no such release is on PATH"
  step "Building Pulumi $version (about five minutes on two cores)"
  quietly go build -C tools/pulumi -o "$tools/bin/" \
    -ldflags "-s -w -X $module/sdk/v3/go/common/version.Version=v$version" $module/pkg/v3/cmd/pulumi
  # A module of its own, since it compiles only against an older Pulumi.
  step "Building Pulumi's YAML host (about two minutes)"
  quietly go build -C tools/yamlhost -o "$tools/bin/" -ldflags "-s -w" $module-yaml/cmd/pulumi-language-yaml
}

# fetch_pulumi VERSION FOLDER: an older CLI, with our YAML host beside it.
fetch_pulumi() {
  setup_pulumi
  if [[ $(version_of "$2/bin/pulumi") != "$1" ]]; then
    need micromamba "to install Pulumi $1"
    step "Installing Pulumi $1 from conda-forge"
    conda "$2" "pulumi-core=$1"
  fi
  ln -sf ../../bin/pulumi-language-yaml "$2/bin/"
}

setup_python() {
  is_current "$tools/venv" < tools/requirements.txt && return
  need python3 "for Pulumi's Python SDK"
  step "Installing Pulumi's Python SDK and the official pulumi-nomad"
  quietly python3 -m venv --clear "$tools/venv"
  quietly "$tools/venv/bin/pip" install --requirement tools/requirements.txt
  filled "$tools/venv" < tools/requirements.txt
}

download_python_host() {
  local version=$1 folder=$2 machine program
  local from=${PULUMI_RELEASES:-https://github.com/pulumi/pulumi/releases/download}/v$version
  machine=$(arch)
  local archive=pulumi-v$version-linux-${machine/amd64/x64}.tar.gz sums=pulumi-$version-checksums.txt
  for program in curl sha256sum; do need $program "to download Pulumi's Python host, where micromamba is missing"; done
  mkdir -p "$folder/bin"
  (
    cd "$folder"
    quietly curl --fail --location --remote-name-all "$from/$archive" "$from/$sums"
    grep -F " $archive" "$sums" | sha256sum --check --status || fail "$archive does not match its checksum"
    quietly tar --extract --file "$archive" --directory bin --strip-components 1 pulumi/pulumi-language-python{,-exec}
    rm "$archive" "$sums"
  )
}

# Pulumi's language host for Python. It stays out of bin/, so that only the tests that ask for it get it.
setup_python-host() {
  local folder=$tools/python-host pins="$python_host_version ${python_host_packages[*]}"
  is_current "$folder" <<< "$pins" && return
  setup_python
  if have micromamba; then
    step "Installing Pulumi's Python host $python_host_version from conda-forge"
    conda "$folder" --no-deps "pulumi-sdk-python=$python_host_version"
  else
    step "Downloading Pulumi's Python host $python_host_version from Pulumi's releases"
    download_python_host $python_host_version "$folder"
  fi
  quietly "$tools/venv/bin/pip" install --upgrade --target "$folder/packages" "${python_host_packages[@]}"
  filled "$folder" <<< "$pins"
}

setup_node() {
  local driver=tests/drivers/typescript
  is_current "$tools/node" < $driver/package-lock.json && return
  need npm "for Pulumi's Node.js SDK"
  step "Installing Pulumi's Node.js SDK and TypeScript"
  mkdir -p "$tools/node"
  cp $driver/package.json $driver/package-lock.json "$tools/node/"
  (cd "$tools/node" && quietly npm ci --ignore-scripts --no-audit --no-fund)
  filled "$tools/node" < $driver/package-lock.json
}

setup_linters() {
  local linter
  is_current "$tools/linters" <<< "${linters[*]}" && return
  if have micromamba; then
    step "Installing ${linters[*]}"
    conda "$tools/linters" "${linters[@]}"
    filled "$tools/linters" <<< "${linters[*]}"
  else
    for linter in "${linters[@]}"; do need "${linter%=*}" "to lint, where micromamba is missing"; done
  fi
}

for tool in "$@"; do
  case $tool in
    nomad=*) fetch_nomad "${tool#*=}" "$tools/nomad-${tool#*=}" ;;
    pulumi=*) fetch_pulumi "${tool#*=}" "$tools/pulumi-${tool#*=}" ;;
    nomad | pulumi | python | python-host | node | linters) "setup_$tool" ;;
    rust) need cargo "to build the plugin: install Rust 1.95 or later" && need cc "to build the plugin's TLS library" ;;
    openssl) need openssl "to make keys and certificates in the tests" ;;
    go) need go "to generate the SDKs: install Go 1.26 or later" ;;
    *) fail "no such tool: $tool" ;;
  esac
done
