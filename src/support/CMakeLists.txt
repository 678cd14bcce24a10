add_library(transom-support STATIC api_error.cpp files.cpp log.cpp settings.cpp text.cpp)
target_link_libraries(transom-support PRIVATE spdlog::spdlog_header_only PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(transom-support PRIVATE FMT_HEADER_ONLY)
