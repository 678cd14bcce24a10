// Compiles a random share of the kernels in prebuilt software. It is run by hand, as docs/translator.md
// describes.
//   ptx-corpus GPU PERCENT SEED FILE...
#include <algorithm>
#include <deque>
#include <iostream>
#include <map>
#include <random>

#include "image/source.h"
#include "support/files.h"
#include "support/text.h"

namespace {

using namespace transom;

constexpr unsigned kCapability = 89;

class Survey {
 public:
  void add_file(const std::string& path) {
    for (const image::Image& image : image::images_in_file(files_.emplace_back(read_file(path)))) {
      try {
        const jit::Source source = image::source_of(image, kCapability);
        for (const jit::KernelInterface& kernel : jit::describe(source).kernels) {
          kernels_.emplace_back(modules_.size(), kernel.name);
        }
        modules_.push_back(source);
      } catch (const image::NoPtx&) {
        ++without_ptx_;
      } catch (const jit::Error& error) {
        note_failure("a module of " + path, error.what());
      }
    }
  }

  void compile(const std::string& gpu, size_t percent, unsigned seed) {
    std::vector<std::pair<size_t, std::string>> chosen;
    std::ranges::sample(kernels_, std::back_inserter(chosen), (kernels_.size() * percent + 99) / 100,
                        std::mt19937(seed));
    for (const auto& [module, name] : chosen) {
      try {
        jit::translate(modules_[module], {.gpu = gpu, .kernels = {name}});
      } catch (const jit::Error& error) {
        note_failure(name, error.what());
      }
    }
    report(chosen.size());
  }

  bool has_failures() const { return !failures_.empty(); }

 private:
  void note_failure(const std::string& subject, const std::string& message) {
    const size_t place = message.starts_with("PTX") ? message.find(": ") + 2 : 0;
    failures_[message.substr(place)].push_back(subject);
  }

  void report(size_t tried) const {
    std::cout << text("{} modules ({} more have no PTX), {} kernels, {} tried\n", modules_.size(),
                      without_ptx_, kernels_.size(), tried);
    for (const auto& [cause, subjects] : failures_) {
      std::cout << text("  {} failed: {}\n    such as {}\n", subjects.size(), cause, subjects[0]);
    }
  }

  std::deque<std::string> files_;
  std::vector<jit::Source> modules_;
  std::vector<std::pair<size_t, std::string>> kernels_;
  std::map<std::string, std::vector<std::string>> failures_;
  size_t without_ptx_ = 0;
};

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() < 4) throw std::runtime_error("usage: ptx-corpus GPU PERCENT SEED FILE...");
  Survey survey;
  for (size_t index = 3; index < arguments.size(); ++index) survey.add_file(arguments[index]);
  survey.compile(arguments[0], std::stoul(arguments[1]), std::stoul(arguments[2]));
  return survey.has_failures() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
