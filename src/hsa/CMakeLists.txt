add_library(transom-hsa STATIC call.cpp copy_engines.cpp executable.cpp halt.cpp host_pages.cpp memory.cpp queue.cpp
            shared_memory.cpp signal.cpp svm.cpp system.cpp)
target_link_libraries(transom-hsa PUBLIC transom-support hsa-headers cuda-headers)
