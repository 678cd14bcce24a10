# The installed tree has the shape of the build's: bin/transom, and everything else in lib/transom.
install(TARGETS transom DESTINATION bin)
install(DIRECTORY ${TRANSOM_LIBRARY_DIR}/ DESTINATION lib/transom USE_SOURCE_PERMISSIONS PATTERN rocm EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/transom)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/transom)

configure_file(install.cmake.in install.cmake @ONLY)
file(GENERATE OUTPUT finish.cmake INPUT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/finish.cmake)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME transom)
set(CPACK_PACKAGE_FILE_NAME transom-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_CONTACT "The Transom project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "run prebuilt CUDA programs on AMD GPUs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Transom replaces libcuda and libcudart, translates a program's PTX, and drives the GPU
through HSA. Without an AMD GPU it emulates one.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
include(CPack)
