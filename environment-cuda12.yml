# For the tests alone, in .toolchain-cuda12/: a second nvcc, NVML's header and Open MPI.
name: transom-cuda12
channels:
  - conda-forge
dependencies:
  - cuda-nvcc=12.4
  - cuda-cudart-dev=12.4
  - cuda-driver-dev=12.4
  - cuda-nvml-dev=12.4
  - gxx=12
  - openmpi=5
