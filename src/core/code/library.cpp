#include "core/code/library.h"

#include <cstring>
#include <utility>

#include "core/code/module.h"
#include "core/code/only_sass.h"
#include "core/code/progress.h"
#include "core/device/capability.h"
#include "core/device/device_list.h"
#include "image/source.h"
#include "support/arithmetic.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::core {
namespace {

CUresult code_of(jit::Error::Kind kind) {
  switch (kind) {
    case jit::Error::Kind::kUnresolvedSymbol: return CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND;
    case jit::Error::Kind::kPastGpuLimit:
    case jit::Error::Kind::kUnsupported: return CUDA_ERROR_NOT_SUPPORTED;
    case jit::Error::Kind::kCompilerMissing: return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
    case jit::Error::Kind::kInterrupted: return CUDA_ERROR_OPERATING_SYSTEM;
    default: return CUDA_ERROR_INVALID_PTX;
  }
}

}  // namespace

void rethrow_as_api_error(std::string_view subject) {
  const auto about = [&](const std::exception& error) {
    const bool needs_subject = std::string_view(error.what()).find(subject) == std::string_view::npos;
    return needs_subject ? text("{}: {}", subject, error.what()) : error.what();
  };
  try {
    throw;
  } catch (const jit::Error& error) {
    fail(code_of(error.kind()), about(error));
  } catch (const image::NoPtx& error) {
    fail(CUDA_ERROR_NO_BINARY_FOR_GPU, about(error));
  } catch (const image::Malformed& error) {
    fail(CUDA_ERROR_INVALID_IMAGE, about(error));
  }
}

Library::Library(image::Image image, Bytes bytes) : image_(std::move(image)) {
  if (bytes == Bytes::kBorrow) return;
  origin_ = origin_of(image_);
  copies_.assign(image_.parts.begin(), image_.parts.end());
  image_.parts.assign(copies_.begin(), copies_.end());
}

// A background compilation may come after the application has taken back a borrowed image.
jit::Source Library::guarded_source() {
  jit::Source source = image::source_of(core::choose_ptx(image_));
  source.read = [this, read = std::move(source.read)] {
    const std::shared_lock lock(image_mutex_);
    require(!is_unloaded_, "the module has been unloaded");
    return read();
  };
  return source;
}

const Library::Contents& Library::read_contents(std::string_view wanted) {
  return contents_.get([&] {
    const std::string origin = copies_.empty() ? origin_of(image_) : origin_;
    try {
      Contents read;
      if (image_.parts.size() == 1 && image::is_code_object(image_.parts[0])) {
        read.native = std::make_unique<NativeCode>(std::string(image_.parts[0]));
        read.interface = read.native->interface();
      } else {
        const CompilationNotice notice;
        read.source = guarded_source();
        read.interface = jit::describe(read.source);
        admit_target(image_, read.interface.target);
        note_ptx_from(origin);
      }
      for (const auto& kernel : read.interface.kernels) read.kernels.emplace(kernel.name, &kernel);
      for (const auto& variable : read.interface.variables) read.variables.emplace(variable.name, &variable);
      return read;
    } catch (const image::NoPtx& error) {
      throw OnlySass{origin, describe_sass(image_, origin, wanted, error), error.is_for_other_gpus};
    } catch (...) {
      rethrow_as_api_error();
    }
  });
}

const Library::Contents& Library::contents(std::string_view wanted) try {
  return read_contents(wanted);
} catch (const OnlySass& sass) {
  log::once(log::Level::kDebug, sass.message);
  fail(CUDA_ERROR_NO_BINARY_FOR_GPU, is_worth_reporting(sass) ? sass.message : "");
}

void Library::read_now() { read_contents({}); }

const jit::Source& Library::source() { return contents().source; }

const jit::ModuleInterface& Library::interface() { return contents().interface; }

const jit::Variable* Library::find_variable(std::string_view name) {
  const auto found = contents().variables.find(name);
  return found == contents().variables.end() ? nullptr : found->second;
}

std::shared_ptr<Kernel> Library::find_kernel(std::string_view name) {
  const auto found = contents(name).kernels.find(name);
  if (found == contents().kernels.end()) return nullptr;
  const std::lock_guard lock(mutex_);
  auto& kernel = kernels_[found->first];
  if (!kernel) {
    kernel = std::make_shared<Kernel>(shared_from_this(), *found->second);
    publish(kernel);
  }
  return kernel;
}

uint64_t Library::managed_variables() {
  const jit::ModuleInterface& layout = interface();
  if (layout.managed_bytes == 0) return 0;
  const auto make = [&] {
    constexpr size_t kPageBytes = 4096;  // Whole pages are aligned for any variable.
    auto allocation = allocate_for(Allocation::Origin::kModule, Allocation::Kind::kManaged, device_at(0),
                                   align_up(layout.managed_bytes, kPageBytes));
    auto* const bytes = reinterpret_cast<char*>(allocation->address);
    std::memset(bytes, 0, allocation->size);
    for (const jit::Variable& variable : layout.variables) {
      if (variable.location.block == jit::Block::kManaged)
        std::ranges::copy(variable.initial_bytes, bytes + variable.location.offset);
    }
    return allocation;
  };
  return managed_.get(make)->address;
}

std::shared_ptr<Module> Library::module_in(const std::shared_ptr<Context>& context) {
  if (context->primary) return module_in(context->primary);
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(modules_, context, &Module::context);
  if (found != modules_.end()) return *found;
  publish(modules_.emplace_back(std::make_shared<Module>(context, shared_from_this())));
  return modules_.back();
}

void Library::forget_module(const Module& module) {
  const std::lock_guard lock(mutex_);
  std::erase_if(modules_, [&](const auto& kept) { return kept.get() == &module; });
}

void Library::unload() {
  std::unique_lock lock(mutex_);
  const auto modules = modules_;
  lock.unlock();
  for (const auto& module : modules) module->unload();
  retire(*this);
}

void Library::on_retire() {
  {
    const std::lock_guard lock(image_mutex_);
    is_unloaded_ = true;
  }
  std::unique_lock lock(mutex_);
  const auto kernels = std::exchange(kernels_, {});
  lock.unlock();
  for (const auto& [name, kernel] : kernels) retire(*kernel);
  if (const auto* managed = managed_.peek()) remove_allocation(**managed);
}

}  // namespace transom::core
