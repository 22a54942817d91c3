#!/usr/bin/env bash
# Fills target/drivers/typescript with what a TypeScript project needs in a test: the SDK in target/sdk/nodejs, compiled
# as npm would deliver it, and the language host. It type-checks the tests' programs and the example on the way.
# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

out=target/drivers/typescript
sdk=$out/node_modules/@pulumi/nomad
rm -rf $out
mkdir -p "$(dirname $sdk)"

# Node.js finds our SDK in the nearest node_modules, and everything else in the one above.
ln -sfn ../../.tools/node/node_modules target/drivers/node_modules
cp -R target/sdk/nodejs $sdk
cp examples/typescript/{*.ts,tsconfig.json} tests/drivers/typescript/*.ts $out/

tsc=.tools/node/node_modules/.bin/tsc
$tsc --project $sdk --outDir $sdk --sourceMap false
$tsc --project $out --noEmitOnError
chmod +x $out/host.js
