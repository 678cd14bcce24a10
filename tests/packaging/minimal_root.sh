#!/usr/bin/env bash
# Tries the tarball and the Debian package in a system that has no toolchain: as an ordinary user, with no home,
# and read-only. Run it as root, after `./dev package` and `./dev test`:
#   debootstrap --variant=minbase bookworm ROOT && tests/packaging/minimal_root.sh ROOT
set -euo pipefail
system=$(realpath "${1:?name a minimal Debian root}")
build=$(realpath "$(dirname "$0")/../../build")
[[ $system != / && -d $system/var/lib/dpkg ]] || { echo "$system is not a Debian root of its own" >&2; exit 2; }

# The first argument says whether /dev/shm, the only candidate, is writable: rw or ro.
inside() {
  # shellcheck disable=SC2016
  unshare --mount sh -ec '
    system=$1 mode=$2
    shift 2
    mount --bind "$system" "$system"
    mount -o remount,bind,ro "$system"
    mount -t proc proc "$system/proc"
    mount -t sysfs -o ro sysfs "$system/sys"
    mount -t tmpfs -o "$mode" tmpfs "$system/dev/shm"
    exec env -i "$(command -v chroot)" --userspec=12345:12345 "$system" "$@"' sh "$system" "$@"
}

try() {
  local transom=$1 program
  inside rw "$transom" info
  inside ro "$transom" check /app/programs.tar.gz
  chroot_as_root "$transom" precompile --gpu gfx942 --cache-dir /app/cache /app/programs.tar.gz
  for program in /app/vector_add-{13-static,system-no-path}; do
    inside rw "$transom" run -- "$program" | grep -x PASS
    inside ro "$transom" run --emulate gfx942 --cache-dir /app/cache -- "$program" | grep -x PASS
  done
  chroot_as_root "$transom" cache clear --cache-dir /app/cache
}

chroot_as_root() {
  # shellcheck disable=SC2016
  unshare --mount sh -ec 'mount -t proc proc "$0/proc"; exec chroot "$0" "$@"' "$system" "$@"
}

rm -rf "${system:?}/app"
mkdir -p "$system/app/tree"
cp "$build"/tests/programs/vector_add-{13-static,system-no-path} "$build"/packages/transom_*.deb "$system/app/"
tar -czf "$system/app/programs.tar.gz" -C "$build/tests/programs" vector_add-{13-static,system-no-path}

tar -xf "$build"/packages/transom-*.tar.gz -C "$system/app/tree" --strip-components=1
try /app/tree/bin/transom

chroot_as_root sh -c 'dpkg --install /app/transom_*.deb'
try /usr/bin/transom
chroot_as_root dpkg --purge transom
echo "Both packages work."
