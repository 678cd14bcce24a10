add_library(transom-support STATIC api_error.cpp files.cpp host.cpp imports.cpp log.cpp printable.cpp recording.cpp settings.cpp
            text.cpp threads.cpp)
target_link_libraries(transom-support PRIVATE spdlog::spdlog_header_only nlohmann_json::nlohmann_json PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(transom-support PRIVATE FMT_HEADER_ONLY)
set_source_files_properties(recording.cpp PROPERTIES COMPILE_OPTIONS -O1)
