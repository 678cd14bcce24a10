#!/usr/bin/env bash
# Tries the CDI specification under Podman, on an image with nothing of CUDA or ROCm. Run it as root, after
# `./dev package` and `./dev test`. Further arguments go to `podman run`:
#   debootstrap --variant=minbase bookworm ROOT && tests/packaging/containers.sh ROOT
set -euo pipefail
system=$(realpath "${1:?name a minimal Debian root}")
shift
build=$(realpath "$(dirname "$0")/../../build")
work=$(mktemp -d)
specification=/var/run/cdi/transom-test.json
trap 'rm -rf "$work" "$specification"' EXIT
engine() { podman --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }

tar -xf "$build"/packages/transom-*.tar.gz -C "$work" --strip-components=1
mkdir -p "$(dirname "$specification")"
"$work/bin/transom" cdi -o "$specification"
tar -C "$system" --exclude ./app -c . | engine import - localhost/minimal

for program in vector_add-{13-static,system-no-path}; do
  engine run --rm --network none --read-only --user 12345 --device transom/gpu=emulated "$@" \
    --volume "$build/tests/programs:/app:ro" localhost/minimal "/app/$program" | grep -x PASS
done
echo "The specification works."
