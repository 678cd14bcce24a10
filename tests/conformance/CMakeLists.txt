# Cases.cmake has the cases, which tests/selftest builds first.
transom_add_test_program(conformance-tests SOURCES conformance_test.cpp chains_test.cpp LIBRARIES conformance-cases transom-image)
cmake_path(GET CUDAToolkit_NVCC_EXECUTABLE PARENT_PATH nvcc_folder)
target_compile_definitions(conformance-tests PRIVATE PTXAS="${nvcc_folder}/ptxas")

# The programs under tests/programs whose instructions count as covered. CTest runs each of them.
file(GLOB witnesses CONFIGURE_DEPENDS ../programs/ptx/matrix_*.cu ../programs/textures/*.cu
     ../programs/ptx/clusters.cu ../programs/ptx/microscaling_conversions.cu ../programs/ptx/tensor_copies.cu)
foreach(source ${witnesses})
  cmake_path(GET source STEM name)
  if(name MATCHES "^matrix_(instructions|microscaling)$")
    list(APPEND programs ${name}-13-static:print)
  else()
    list(APPEND programs ${name}-13-static)
  endif()
  add_dependencies(conformance-tests program-${name}-13)
endforeach()
list(JOIN programs " " programs)
target_compile_definitions(conformance-tests PRIVATE "SELF_CHECKING_PROGRAMS=\"${programs}\"")

transom_add_test(conformance-table conformance-tests [host] --rng-seed 1)

function(add_conformance_test gpu name tags)
  transom_add_test(conformance-${gpu}${name} conformance-tests ${tags} --rng-seed 1)
  set_property(TEST conformance-${gpu}${name} APPEND PROPERTY ENVIRONMENT TRANSOM_EMULATE=${gpu} ${ARGN})
endfunction()

# Every form on a GPU of each wave size. tests/conformance/sweep.sh runs everything on the others.
foreach(gpu gfx1100 gfx942)
  add_conformance_test(${gpu} "" [varying] TRANSOM_EMULATOR_COARSE=1)
  add_conformance_test(${gpu} -variants [uniform],[constant],[flushing] CONFORMANCE_VARIANT_SAMPLE=16
                       TRANSOM_EMULATOR_COMPILE=always)
  add_conformance_test(${gpu} -chains [chains] CONFORMANCE_CHAIN_KERNELS=20)
  add_conformance_test(${gpu} -traps [trap])
endforeach()
