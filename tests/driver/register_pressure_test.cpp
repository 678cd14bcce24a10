// Random kernels with more live scalars, vectors and predicates than the GPU has registers, in divergent
// code. Each statement is both written as PTX and run on the host.
#include <algorithm>
#include <array>
#include <catch2/generators/catch_generators_range.hpp>
#include <functional>
#include <random>

#include "fixtures.h"
#include "support/text.h"

namespace {

using transom::text;

constexpr unsigned kThreads = 64;
constexpr unsigned kScalars = 50;
constexpr unsigned kVectors = 125;
constexpr unsigned kPredicates = 24;
constexpr unsigned kRounds = 5;

struct Thread {
  std::array<uint32_t, kScalars> scalars{};
  std::array<uint32_t, kVectors> vectors{};
  std::array<bool, kPredicates> predicates{};
  bool has_left_round = false;
};

struct Code {
  std::string ptx;
  std::vector<std::function<void(Thread&)>> steps;

  void add(const std::string& line, std::function<void(Thread&)> step) {
    ptx += line + "\n";
    steps.push_back(std::move(step));
  }
  void run(Thread& thread) const {
    for (const auto& step : steps) {
      if (!thread.has_left_round) step(thread);
    }
  }
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Code statements(unsigned count, unsigned depth = 0) {
    Code code;
    while (count-- != 0) {
      const unsigned kind = depth > 2 ? 0 : below(10);
      kind < 2 ? add_arithmetic(code) : kind < 7 ? add_branch(code, depth) : add_loop(code, depth);
    }
    return code;
  }

 private:
  unsigned below(unsigned bound) { return random_() % bound; }

  // Each run of arithmetic keeps to some of the registers, which makes the allocator move the others.
  void add_arithmetic(Code& code) {
    const unsigned first_vector = below(kVectors), vectors = 2 + below(58);
    const unsigned first_scalar = below(kScalars), scalars = 2 + below(38);
    const auto vector = [&] { return (first_vector + below(vectors)) % kVectors; };
    for (unsigned count = 3 + below(37); count != 0; --count) {
      const unsigned d = vector(), a = vector(), b = vector(), kind = below(14);
      const unsigned s = (first_scalar + below(scalars)) % kScalars, p = below(kPredicates);
      if (kind == 0) {
        code.add(text("setp.lt.u32 p{}, v{}, v{};", p, a, b),
                 [=](Thread& t) { t.predicates[p] = t.vectors[a] < t.vectors[b]; });
      } else if (kind < 4) {
        code.add(text("selp.u32 x, v{}, v{}, p{}; xor.b32 v{}, v{}, x;", a, b, p, d, d),
                 [=](Thread& t) { t.vectors[d] ^= t.vectors[t.predicates[p] ? a : b]; });
      } else {
        code.add(text("mad.lo.u32 v{}, v{}, s{}, v{};", d, a, s, d),
                 [=](Thread& t) { t.vectors[d] += t.vectors[a] * t.scalars[s]; });
      }
    }
    const unsigned v = vector();
    code.ptx += text("st.global.u32 [own], v{};\n", v);
    if (below(7) != 0) return;
    code.add(text("shr.u32 x, v{}, 29; setp.eq.u32 q, x, 0; @q bra next_round;", v),
             [=](Thread& t) { t.has_left_round = t.vectors[v] >> 29 == 0; });
  }

  void add_branch(Code& code, unsigned depth) {
    const unsigned label = labels_++, v = below(kVectors);
    const Code body = statements(1 + below(2), depth + 1);
    code.add(text("setp.lt.s32 q, v{}, 0; @q bra L{};\n{}L{}:", v, label, body.ptx, label), [=](Thread& t) {
      if (t.vectors[v] >> 31 == 0) body.run(t);
    });
  }

  void add_loop(Code& code, unsigned depth) {
    const unsigned label = labels_++, v = below(kVectors);
    Code body = statements(1, depth + 1);
    add_arithmetic(body);
    code.add(
        text("shr.u32 n{0}, v{1}, 30;\nL{2}:\n{3}setp.ne.u32 q, n{0}, 0; sub.u32 n{0}, n{0}, 1; @q bra L{2};",
             depth, v, label, body.ptx),
        [=](Thread& t) {
          for (unsigned count = (t.vectors[v] >> 30) + 1; count != 0; --count) body.run(t);
        });
  }

  std::mt19937 random_;
  unsigned labels_ = 0;
};

std::string kernel_around(const Code& round) {
  std::string ptx = text(
      ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 data, .param .u32 rounds) {{\n"
      ".reg .b32 s<{}>, v<{}>, n<3>, x, left; .reg .pred p<{}>, q; .reg .b64 own;\n"
      "ld.param.u64 own, [data]; mov.u32 x, %tid.x; mad.wide.u32 own, x, 4, own; ld.param.u32 left, "
      "[rounds];\n",
      kScalars, kVectors, kPredicates);
  for (unsigned s = 0; s < kScalars; ++s)
    ptx += text("add.u32 s{0}, left, {0}; mul.hi.u32 s{0}, s{0}, 0x9e3779b9;\n", s);
  for (unsigned v = 0; v < kVectors; ++v) ptx += text("ld.global.u32 v{}, [own+{}];\n", v, 4 * kThreads * v);
  for (unsigned p = 0; p < kPredicates; ++p) ptx += text("setp.lt.u32 p{0}, v{0}, v{1};\n", p, p + 1);
  ptx +=
      "round:\n" + round.ptx + "next_round: sub.u32 left, left, 1; setp.ne.u32 q, left, 0; @q bra round;\n";
  for (unsigned v = 0; v < kVectors; ++v) ptx += text("st.global.u32 [own+{}], v{};\n", 4 * kThreads * v, v);
  return ptx + "ret;\n}\n";
}

std::vector<uint32_t> run_on_host(const Code& round, std::vector<uint32_t> data) {
  for (unsigned index = 0; index < kThreads; ++index) {
    Thread thread;
    for (unsigned s = 0; s < kScalars; ++s) thread.scalars[s] = uint64_t{kRounds + s} * 0x9e3779b9 >> 32;
    for (unsigned v = 0; v < kVectors; ++v) thread.vectors[v] = data[v * kThreads + index];
    for (unsigned p = 0; p < kPredicates; ++p)
      thread.predicates[p] = thread.vectors[p] < thread.vectors[p + 1];
    for (unsigned count = 0; count < kRounds; ++count) {
      thread.has_left_round = false;
      round.run(thread);
    }
    for (unsigned v = 0; v < kVectors; ++v) data[v * kThreads + index] = thread.vectors[v];
  }
  return data;
}

bool agrees_with_host(unsigned seed) {
  const Code round = Generator(seed).statements(8);
  std::vector<uint32_t> data(size_t{kVectors} * kThreads);
  std::ranges::generate(data, std::mt19937(seed));
  CUdeviceptr address = to_device(data);
  unsigned rounds = kRounds;
  void* parameters[] = {&address, &rounds};
  const CUfunction kernel = load_function(kernel_around(round).c_str(), "k");
  OK(cuLaunchKernel(kernel, 1, 1, 1, kThreads, 1, 1, 0, nullptr, parameters, nullptr));
  return to_host<uint32_t>(address, data.size()) == run_on_host(round, data);
}

}  // namespace

// On gfx942, each of these splits a scalar register's life where lanes rejoin, and spills vectors there.
TEST_CASE_METHOD(InContext, "Spills keep the values of lanes that rejoin") {
  const unsigned seed = GENERATE(0, 3, 19, 22);
  CAPTURE(seed);
  CHECK(agrees_with_host(seed));
}

TEST_CASE_METHOD(InContext, "Many kernels that spill", "[.long]") {
  const unsigned seed = GENERATE(range(0U, 100U));
  CAPTURE(seed);
  CHECK(agrees_with_host(seed));
}
