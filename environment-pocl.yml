# PoCL, against which `./dev bench emulator` measures the emulator. Nothing else installs it.
name: transom-pocl
channels:
  - conda-forge
dependencies:
  - pocl-cpu=7
