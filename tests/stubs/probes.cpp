// Preloaded in front of the libraries by test_calls.py. Until a function has succeeded once, each of its
// calls is first made with the plan's bad arguments, one at a time. Their codes are logged only if the real
// call then succeeds, so each of them is owed to its bad argument alone.
//
//   $PROBE_PLAN    SYMBOL POSITION VALUE
//   $PROBE_LOG     SYMBOL, and SYMBOL POSITION VALUE CODE
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace {

using Word = uint64_t;

// The System V calling convention: six integers and two floats in registers, then the stack.
struct Stack {
  std::array<Word, 24> words;
};
using Function = Word (*)(Word, Word, Word, Word, Word, Word, double, double, Stack);

struct Arguments {
  std::array<Word, 6> registers;
  std::array<double, 2> floats;
  Stack stack;

  Word& at(size_t position) {
    return position < registers.size() ? registers[position] : stack.words.at(position - registers.size());
  }
  Word pass_to(Function function) const {
    const auto [a, b, c, d, e, f] = registers;
    return function(a, b, c, d, e, f, floats[0], floats[1], stack);
  }
};

thread_local bool is_probing = false;

int call_runtime(const char* name) {
  const auto function = reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, name));
  return function();
}

std::string probe(const std::string& symbol, Function real, const Arguments& good) {
  std::ifstream plan(std::getenv("PROBE_PLAN"));
  std::string lines, name;
  is_probing = true;
  for (Word position = 0, value = 0; plan >> name >> position >> value;) {
    if (name != symbol) continue;
    Arguments bad = good;
    bad.at(position) = value;
    const auto code = static_cast<int>(bad.pass_to(real));
    lines += symbol + " " + std::to_string(position) + " " + std::to_string(value) + " " +
             std::to_string(code) + "\n";
  }
  is_probing = false;
  return lines;
}

Word intercept(const char* symbol, bool returns_code, std::atomic<bool>& has_succeeded, Function real,
               const Arguments& arguments) {
  if (has_succeeded || is_probing) return arguments.pass_to(real);
  const bool clears_error = returns_code && std::string_view(symbol).starts_with("cuda") &&
                            call_runtime("cudaPeekAtLastError") == 0;
  const std::string lines = probe(symbol, real, arguments);
  if (clears_error) call_runtime("cudaGetLastError");
  const Word result = arguments.pass_to(real);
  if ((!returns_code || static_cast<int>(result) == 0) && !has_succeeded.exchange(true))
    std::ofstream(std::getenv("PROBE_LOG"), std::ios::app) << std::string(symbol) + "\n" + lines;
  return result;
}

}  // namespace

#define TRANSOM_PROBE(symbol, returns_code)                                                             \
  extern "C" [[gnu::visibility("default")]] Word symbol(Word a, Word b, Word c, Word d, Word e, Word f, \
                                                        double x, double y, Stack stack) {              \
    static std::atomic<bool> has_succeeded = false;                                                     \
    const auto real = reinterpret_cast<Function>(dlsym(RTLD_NEXT, #symbol));                            \
    return intercept(#symbol, returns_code, has_succeeded, real, {{a, b, c, d, e, f}, {x, y}, stack});  \
  }
#include "probed_symbols.inc"
