# One bitcode file serves every GPU; transom-jit embeds it.
find_program(DEVICE_CLANG NAMES clang-${LLVM_VERSION_MAJOR} clang HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(LLVM_LINK NAMES llvm-link-${LLVM_VERSION_MAJOR} llvm-link HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

set(flags -std=c++20 -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include)
list(JOIN flags " " flags_text)
foreach(name deferred heap launches messages reductions tensor_copies textures)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
  add_custom_command(
    OUTPUT ${name}.bc
    COMMAND ${DEVICE_CLANG} --no-default-config --target=amdgcn-amd-amdhsa -nogpulib -mcode-object-version=5
            -ffreestanding -fno-exceptions
            -fno-jump-tables -fno-unroll-loops -Wall -Wextra -O2 ${flags} -MD -MF ${name}.d -emit-llvm -c ${source} -o ${name}.bc
    DEPENDS ${source}
    DEPFILE ${name}.d
    VERBATIM)
  list(APPEND parts ${name}.bc)
  list(APPEND commands "{\"file\": \"${source}\", \"command\": \"clang ${flags_text}\"}")
endforeach()

# For clang-tidy.
list(JOIN commands ", " commands)
file(CONFIGURE OUTPUT device.commands.json CONTENT "[${commands}]")

add_custom_command(OUTPUT library.bc COMMAND ${LLVM_LINK} ${parts} -o library.bc DEPENDS ${parts} VERBATIM)
add_custom_target(transom-device-library DEPENDS library.bc)
set(TRANSOM_DEVICE_LIBRARY ${CMAKE_CURRENT_BINARY_DIR}/library.bc PARENT_SCOPE)
