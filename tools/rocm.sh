#!/usr/bin/env bash
# Runs AMD's own libraries on the emulated GPU, in a Debian root that has newer ones than the toolchain.
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")
system=$(realpath -m "$project/.toolchain-rocm")
readonly packages=libhsa-runtime64-1,libamdhip64-dev,librocblas-dev,librocsolver-dev,libhipblaslt-dev,librocfft-dev,libmiopen-dev,clang-21,clang-tools-21,lld-21,llvm-21,rocm-device-libs-21,libggml0-backend-hip,llama.cpp-tools,llama.cpp-tests,python3

usage() {
  cat <<'END'
Usage: ./dev rocm [SUITE[/GPU]...]  Build, and run suites: by default, all of them on their usual GPUs.
       ./dev rocm run COMMAND...    Run a command in the root, where Transom uses that ROCr.

  emulator     The emulator's own tests of queues and faults, under that ROCr.
  programs     The test programs.
  conformance  Every form of every PTX instruction.
  blas         The BLAS tests, through rocBLAS.
  captured     A graph of rocBLAS's kernels, with its scalars on the device.
  lt           The cuBLASLt tests, through hipBLASLt.
  fft          The cuFFT tests, through rocFFT.
  convolutions Some of cuDNN's tests, through MIOpen.
  lapack       The LAPACK tests, through rocSOLVER.
  bridge       The bridge on a GPU that rocBLAS lacks, and after a fault.
  llama        llama.cpp's HIP back end, against its CPU back end.
  llama_cuda   The same for its CUDA back end, under Transom.

The first use installs Debian sid into .toolchain-rocm (8 GB), which takes mmdebstrap and root's rights.
END
}

# The list inside the root marks it as complete and up to date.
set_up() {
  [[ ! -f $system/installed.txt || $(<"$system/installed.txt") != "$packages" ]] || return 0
  if ((EUID != 0)) || ! command -v mmdebstrap >/dev/null; then
    echo "./dev rocm needs mmdebstrap, and root's rights, to make its Debian root." >&2
    exit 1
  fi
  echo "Installing Debian sid into $system ..." >&2
  rm -rf --one-file-system "$system"
  # mmdebstrap does not read this machine's apt settings, which say how to reach its package source.
  local options
  mapfile -t options < <(apt-config dump --no-empty Acquire | grep -E '^Acquire::(https?::|Check-)')
  mmdebstrap --variant=apt --include="$packages" "${options[@]/#/--aptopt=}" sid "$system" >&2
  echo "$packages" >"$system/installed.txt"
}

# llama.cpp's CUDA back end, of the same release as the HIP one. Installing it would bring NVIDIA's libraries.
add_cuda_backend() {
  [[ ! -d $system/opt/ggml-cuda ]] || return 0
  # shellcheck disable=SC2016
  chroot "$system" env --chdir=/var/tmp PATH=/usr/bin:/usr/sbin sh -ec '
    sed -i "s/ main$/ main contrib/" /etc/apt/sources.list
    apt-get -qq update
    apt-get -qq download "libggml0-backend-cuda=$(dpkg-query -Wf "\${Version}" libggml0-backend-hip)"
    dpkg-deb -x libggml0-backend-cuda_*.deb ggml-cuda
    mv ggml-cuda /opt/
    rm libggml0-backend-cuda_*.deb' >&2
}

# The project, its toolchains and the current folder keep their paths there.
inside() {
  local shared=(/dev /proc /sys /tmp "$project") folder
  [[ $PWD == / ]] || shared+=("$PWD")
  for folder in "$project"/.toolchain*; do
    [[ ! -L $folder || $folder -ef $system ]] || shared+=("$(realpath "$folder")")
  done
  export TRANSOM_ROCR=/usr/lib/x86_64-linux-gnu/libhsa-runtime64.so.1 TRANSOM_ROCBLAS=${TRANSOM_ROCBLAS:-off}
  export TRANSOM_CACHE_DIR=${TRANSOM_CACHE_DIR:-$project/build/test-cache}
  # shellcheck disable=SC2016
  exec unshare --mount bash -ec '
    system=$1
    shift
    while [[ $1 != -- ]]; do
      mount --rbind --mkdir "$1" "$system$1"
      shift
    done
    shift
    exec chroot "$system" env --chdir="$PWD" PATH=/usr/bin:/usr/sbin "$@"' bash "$system" "${shared[@]}" -- "$@"
}

case ${1:-} in
  --help) usage ;;
  run)
    set_up
    add_cuda_backend
    inside "${@:2}"
    ;;
  *)
    set_up
    add_cuda_backend
    "$project/dev" setup
    "$project/dev" build all tests
    inside python3 -B "$project/tests/rocm/suites.py" "$@"
    ;;
esac
