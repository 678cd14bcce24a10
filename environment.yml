# The toolchain that ./dev installs into .toolchain/. LLVM, comgr and the device libraries must
# match one another; the old sysroot lets the libraries load in older containers.
name: transom
channels:
  - conda-forge
dependencies:
  - rocm-comgr=6.3.3
  - rocr-runtime=6.3.3
  - hip-runtime-amd=6.3.3
  - rocm-device-libs=6.4.3
  - llvmdev=22
  - clang=22
  - clang-tools=22
  - lld=22
  - gxx=14
  - cmake
  - ninja
  - ccache
  - patchelf=0.19
  - spdlog
  - catch2
  - cli11
  - nlohmann_json
  - zlib
  - zstd
  - zstd-static
  - lz4-c-static=1.9.4
  - xxhash
  - cuda-nvcc=13.0
  - cuda-cudart-dev=13.0
  - cuda-driver-dev=13.0
  - cuda-profiler-api=13.0
  - cuda-nvrtc-dev=13.0
  - libnvjitlink-dev=13
  - libcurand-dev=10.4
  - openblas
  - fftw
  - libarchive=*=lgpl*
  - compiler-rt=22
  - sysroot_linux-64=2.28
  - python=3.12
  - jsonschema
  - ruff
  - mypy
  - shellcheck
