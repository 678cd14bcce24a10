#include "driver/jit_options.h"

#include <chrono>
#include <cstring>

#include "core/code/only_sass.h"
#include "driver/exported.h"
#include "support/files.h"
#include "support/log.h"
#include "support/recording.h"

namespace transom::driver {

JitOptions::JitOptions(unsigned count, CUjit_option* options, void** values) {
  require(count == 0 || (options != nullptr && values != nullptr), "the JIT options are null");
  for (unsigned index = 0; index < count; ++index) {
    void** slot = values + index;
    switch (options[index]) {
      case CU_JIT_INFO_LOG_BUFFER: info_.buffer = static_cast<char*>(*slot); break;
      case CU_JIT_ERROR_LOG_BUFFER: errors_.buffer = static_cast<char*>(*slot); break;
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: info_.size_slot = slot; break;
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: errors_.size_slot = slot; break;
      case CU_JIT_WALL_TIME: time_slot_ = slot; break;
      case CU_JIT_GLOBAL_SYMBOL_COUNT:
        require(*slot == nullptr, "device symbols cannot be bound to host addresses",
                CUDA_ERROR_NOT_SUPPORTED);
        break;
      default: require(options[index] >= 0 && options[index] < CU_JIT_NUM_OPTIONS, "a JIT option is unknown");
    }
  }
  for (Log* log : {&info_, &errors_}) {
    if (log->size_slot != nullptr) log->capacity = static_cast<unsigned>(address_of(*log->size_slot));
  }
}

void JitOptions::Log::write(std::string_view message) const {
  if (buffer == nullptr || capacity == 0) return;
  copy_text(message, buffer, capacity);
  *size_slot = reinterpret_cast<void*>(std::strlen(buffer));
}

void JitOptions::report_on(const std::function<void()>& step) const {
  const auto start = std::chrono::steady_clock::now();
  info_.write("");
  errors_.write("");
  try {
    try {
      step();
    } catch (...) {
      core::rethrow_as_api_error();
    }
  } catch (const ApiError& error) {
    errors_.write(error.what());
    throw;
  } catch (const core::OnlySass& sass) {
    errors_.write(sass.message);
    recording::add_failure("cuModuleLoad", CUDA_ERROR_NO_BINARY_FOR_GPU, sass.message);
    core::hold_sass_message(sass.message);
    fail(CUDA_ERROR_NO_BINARY_FOR_GPU);
  }
  core::drop_sass_message();
  const float milliseconds =
      std::chrono::duration<float, std::milli>(std::chrono::steady_clock::now() - start).count();
  if (time_slot_ != nullptr) std::memcpy(static_cast<void*>(time_slot_), &milliseconds, sizeof milliseconds);
}

std::string read_code_file(const char* path) {
  try {
    return read_file(&deref(path));
  } catch (const std::system_error& error) {
    // Applications look in their own caches this way, so a missing file is an ordinary answer.
    const bool is_missing = error.code() == std::errc::no_such_file_or_directory;
    if (is_missing) log::debug(error.what());
    fail(CUDA_ERROR_FILE_NOT_FOUND, is_missing ? "" : error.what());
  }
}

image::Image image_in(const std::string& bytes) {
  image::Image whole;
  for (const image::Image& image : image::images_in_file(bytes))
    std::ranges::copy(image.parts, std::back_inserter(whole.parts));
  return whole;
}

}  // namespace transom::driver
