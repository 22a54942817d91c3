# `make demo` and `make test` are all that a fresh clone needs. docs/contributing/development.md has every target.

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
# The official release that this one stands in for. SDKs ask the engine for that version.
SDK_VERSION := $(firstword $(subst +, ,$(VERSION)))
SCHEMA := sdk-schema/schema.json
RELEASE_BINARY := $(or $(CARGO_TARGET_DIR),target)/release/pulumi-resource-nomad

# Narrows a run to the tests whose names hold it: `make test FILTER=drift`.
FILTER ?=
# A binary for `make install`, `make demo` and `make playground`, in place of a new build.
PLUGIN ?=
MATRIX ?= 1.6.3 1.9.7 1.11.3
# The modules of tests/it that are about jobs or about old servers, as filters. The third-party jobspecs need the newest grammar.
JOB_SUITE ?= accidents:: drift:: job_import:: job_outputs:: job_owners:: job_versions:: jobspecs:: lifecycle:: oracle:: plan:: releases:: replacement:: \
	resources::versions restarts:: review::on_drift review::saved_plans scenarios:: standing:: waiting:: watch:: --skip resources::lifecycle --skip resources::drift --skip corpus::
OLDEST_PULUMI ?= 3.125.0
# Tests that take a stack through each kind of step.
ENGINE_SUITE ?= cli::older_sdks::the_python drift::checks::passes job_import::the_import_option \
	jobspecs::secrets::a_job_that_deploys replacement::a_job_replaced_by_itself resources::variable::

# Many tests spend their time waiting for Nomad, so more of them than there are cores can run at once.
export RUST_TEST_THREADS ?= 5
export PATH := $(CURDIR)/.tools/linters/bin:$(PATH)

.DELETE_ON_ERROR:
.PHONY: bench build demo dist drivers fixtures install lint playground schema sdks test test-init test-install test-matrix test-oldest-pulumi tools

build:
	@tools/setup.sh rust
	cargo build --locked --release

install: $(if $(PLUGIN),,build)
	pulumi plugin install resource nomad $(VERSION) --exact --reinstall --file $(or $(PLUGIN),$(RELEASE_BINARY))

dist:
	@tools/dist.sh

demo:
	@tools/setup.sh rust nomad pulumi
	@tools/demo.sh

playground:
	@tools/setup.sh rust nomad pulumi
	@tools/playground.sh

test: tools drivers
	cargo test --locked -- $(FILTER)

# Takes every jobspec in NOMAD_TEST_DATA through `init` and `convert`, in each language.
test-init: tools drivers
	cargo test --locked --test it -- --ignored init::

# Apart from `test`, since it compiles the whole plugin once more.
test-install: tools
	cargo test --locked --test it -- --ignored install::

# FILTER picks a part: stack, mixed, typed, busy, growth, init, start, waits or verdict.
bench: tools
	cargo bench --locked --bench speed -- $(FILTER)

test-matrix: $(MATRIX:%=test-on-nomad-%)

test-on-nomad-%: tools drivers
	@tools/setup.sh nomad=$*
	NOMAD_TEST_BIN=$(CURDIR)/.tools/nomad-$*/bin/nomad cargo test --locked --test it -- $(JOB_SUITE)

test-oldest-pulumi: tools drivers
	@tools/setup.sh pulumi=$(OLDEST_PULUMI)
	PULUMI_TEST_BIN=$(CURDIR)/.tools/pulumi-$(OLDEST_PULUMI)/bin/pulumi cargo test --locked --test it -- $(ENGINE_SUITE)

# Building the drivers type-checks the TypeScript and the Go, examples included.
lint: drivers
	@tools/setup.sh linters
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo deny --locked check bans licenses sources
	shellcheck --external-sources .ci/run tools/*.sh
	ruff check --quiet
	ruff format --quiet --diff
	! gofmt -l examples tests tools | grep .
	go vet -C tools/pulumi ./...
	go vet -C tests/drivers/go
	go vet -C tests/drivers/go $(wildcard $(CURDIR)/examples/go/*.go)
	actionlint

schema:
	UPDATE_SCHEMA=1 cargo test --locked --lib package::

# Records this release's exported stacks, and leaves those that exist alone.
fixtures: tools
	cargo test --locked --test it -- --ignored state::fixtures::record

tools:
	@tools/setup.sh rust openssl nomad pulumi python python-host

sdks: target/sdk/nodejs target/sdk/go target/sdk/python

drivers: target/drivers/typescript/host.js target/drivers/go/driver target/older-sdk target/sdk/python target/tools/codegen

# An official Python SDK from before the last changes to its types, to put in front of the current one.
target/older-sdk:
	@tools/setup.sh python
	@echo '==> Installing an older pulumi-nomad'
	@.tools/venv/bin/python -m pip install --quiet --no-deps --target $@ pulumi-nomad==2.3.0

target/tools/gensdk target/tools/codegen: target/tools/%: tools/pulumi/%/main.go tools/pulumi/go.mod
	@tools/setup.sh go
	@echo '==> Building $@'
	@go build -C tools/pulumi -ldflags '-s -w' -o $(CURDIR)/$@ ./$*
	@touch $@

target/sdk/%: $(SCHEMA) target/tools/gensdk
	@echo '==> Generating $@'
	@rm -rf $@
	@target/tools/gensdk $* $(SCHEMA) $(SDK_VERSION) $@

target/drivers/typescript/host.js: target/sdk/nodejs $(wildcard examples/typescript/* tests/drivers/typescript/*)
	@tools/setup.sh node
	@echo '==> Compiling the TypeScript SDK and host'
	@tools/build-typescript.sh

target/drivers/go/driver: target/sdk/go $(wildcard tests/drivers/go/*)
	@echo '==> Compiling the Go example'
	@go build -C tests/drivers/go -ldflags '-s -w' -o $(CURDIR)/$@
	@touch $@
