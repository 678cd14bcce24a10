# A second nvcc, in .toolchain-cuda12/, so that the tests also run binaries built by CUDA 12.
name: transom-cuda12
channels:
  - conda-forge
dependencies:
  - cuda-nvcc=12.4
  - cuda-cudart-dev=12.4
  - cuda-driver-dev=12.4
  - gxx=12
