#!/usr/bin/env bash
# Runs the whole conformance suite on the given GPUs, or on the emulated ones that our ROCr knows.
# SEED chooses its values.
set -euo pipefail
cd "$(dirname "$0")/../.."
./dev build conformance-tests
(($# > 0)) || set -- gfx1100 gfx942 gfx1030 gfx1201 gfx90a gfx1151
status=0
for gpu; do
  echo "== $gpu"
  TRANSOM_EMULATE=$gpu TRANSOM_EMULATOR_CHECKS=1,precautions TRANSOM_EMULATOR_COARSE=${TRANSOM_EMULATOR_COARSE:-1} \
    TRANSOM_PASSES=verify TRANSOM_CACHE_DIR=${TRANSOM_CACHE_DIR:-$PWD/build/test-cache} \
    build/tests/conformance-tests --rng-seed "${SEED:-1}" || status=1
done
exit $status
