#!/usr/bin/env bash
# Compiles examples/typescript and its driver into target/drivers/typescript, against the SDK in target/sdk/nodejs.
# shellcheck source=tools/lib.sh
source "$(dirname "$0")/lib.sh"

out=target/drivers/typescript
sdk=$out/node_modules/@pulumi/nomad
rm -rf $out
mkdir -p "$(dirname $sdk)"

# Node.js finds our SDK in the nearest node_modules, and everything else in the one above.
ln -sfn ../../.tools/node/node_modules target/drivers/node_modules
cp -R target/sdk/nodejs $sdk
cp examples/typescript/{index.ts,tsconfig.json} tests/drivers/typescript/*.ts $out/

tsc=.tools/node/node_modules/.bin/tsc
$tsc --project $sdk --outDir $sdk --sourceMap false
$tsc --project $out --noEmitOnError
