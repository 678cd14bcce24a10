#!/bin/sh
# At compute capability 12.x, Triton asks for this copy of ptxas, which conda-forge's build of it lacks.
exec "${TRITON_PTXAS_PATH:-ptxas}" "$@"
