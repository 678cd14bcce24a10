// Builds one kernel from many cases of matrix instructions, runs it, and has each case check its results.
#pragma once
#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>
#include <random>
#include <string>

#include "../check.h"

using std::string;
using std::to_string;
using Bytes = std::vector<uint8_t>;

// Each warp of each case has its own areas for A, B, C, the metadata and D.
constexpr int kWarps = 2, kArea = 2048;
enum Area { kA, kB, kC, kMetadata, kD, kAreas };

struct Type {
  string name;
  int bits, exponent_bits;
  int high_padding = 0, low_padding = 0;
  bool is_float() const { return exponent_bits != 0; }
  int register_bits() const { return std::max(bits, 32); }
};
const Type f16{"f16", 16, 5}, bf16{"bf16", 16, 8}, tf32{"tf32", 32, 8}, f32{"f32", 32, 8}, f64{"f64", 64, 11},
    e4m3{"e4m3", 8, 4}, e5m2{"e5m2", 8, 5}, s32{"s32", 32}, s8{"s8", 8}, u8{"u8", 8}, s4{"s4", 4},
    u4{"u4", 4}, b1{"b1", 1}, b16{"b16", 16};

struct Memory {
  uint8_t* bytes;

  uint64_t bits(Area area, int first, int count) const {
    uint64_t word = 0;
    memcpy(&word, bytes + area * kArea + first / 8, (first % 8 + count + 7) / 8);
    return word >> first % 8 & ~0ULL >> (64 - count);
  }
  void set_bits(Area area, int first, int count, uint64_t value) const {
    for (int bit = 0; bit < count; ++bit) {
      uint8_t& byte = bytes[area * kArea + (first + bit) / 8];
      byte = (byte & ~(1 << (first + bit) % 8)) | (value >> bit & 1) << (first + bit) % 8;
    }
  }
  double value(Area area, const Type& type, int index) const {
    const int width = type.bits - type.high_padding - type.low_padding;
    uint64_t word = bits(area, index * type.bits + type.low_padding, width);
    const bool is_negative = word >> (width - 1);
    if (!type.is_float()) return type.name[0] == 's' && is_negative ? word - std::ldexp(1, type.bits) : word;
    if (type.name == "tf32") word &= ~0x1fffULL;
    const int fraction_bits = width - 1 - type.exponent_bits;
    const int exponent = word >> fraction_bits & ((1 << type.exponent_bits) - 1);
    const double fraction = std::ldexp(word & ((1ULL << fraction_bits) - 1), -fraction_bits);
    return std::ldexp(fraction + (exponent != 0),
                      std::max(exponent, 1) - (1 << (type.exponent_bits - 1)) + 1) *
           (is_negative ? -1 : 1);
  }
  // Of an element in the registers of a lane, which has 64 bytes of each area.
  double held(Area area, const Type& type, int lane, int element) const {
    return value(area, type, lane * 512 / type.bits + element);
  }
  // Floats get a magnitude from 2^-7 to 4, which includes e4m3's subnormals. Integers and the formats of
  // under 8 bits keep their random bits.
  void tame(Area area, const Type& type) const {
    for (int first = 0; type.is_float() && first < 8 * kArea; first += type.bits) {
      set_bits(area, first, type.low_padding, 0);
      set_bits(area, first + type.bits - type.high_padding, type.high_padding, 0);
      if (type.exponent_bits < 4) continue;
      const int field = first + type.bits - 1 - type.exponent_bits;
      set_bits(area, field, type.exponent_bits, (1 << (type.exponent_bits - 1)) - bits(area, field, 4) % 9);
    }
  }
};

struct Case {
  string name, code;
  std::function<void(Memory)> prepare;
  std::function<bool(Memory)> check;
};
std::vector<Case> cases;

// %warp is the address of the warp's areas, and %own that of the lane's part.
string place(const char* base, Area area, int offset = 0) {
  return "[" + string(base) + "+" + to_string(area * kArea + offset) + "]";
}
string name_of(Area area, int bits, int index) {
  return (bits == 64 ? "%d" : "%r") + to_string(area * 8 + index);
}
string registers(Area area, int bits, int count) {
  string list;
  for (int index = 0; index < count; ++index) list += (index == 0 ? "{" : ", ") + name_of(area, bits, index);
  return list + "}";
}
string load_own(Area area, int bits, int count) {
  string code;
  for (int index = 0; index < count; ++index) {
    code += "ld.global.b" + to_string(bits) + " " + name_of(area, bits, index) + ", " +
            place("%own", area, index * bits / 8) + ";\n";
  }
  return code;
}
string store_own(Area area, Area from, int bits, int count) {
  string code;
  for (int index = 0; index < count; ++index) {
    code += "st.global.b" + to_string(bits) + " " + place("%own", area, index * bits / 8) + ", " +
            name_of(from, bits, index) + ";\n";
  }
  return code;
}

// A lane's scales for A and for B are the two words after its sparsity metadata.
struct Scaling {
  string type;
  int blocks, byte_a, thread_a, byte_b, thread_b;

  string operands() const {
    return ", " + name_of(kMetadata, 32, 1) + ", {" + to_string(byte_a) + ", " + to_string(thread_a) + "}, " +
           name_of(kMetadata, 32, 2) + ", {" + to_string(byte_b) + ", " + to_string(thread_b) + "}";
  }
  void prepare(Memory memory, std::mt19937 random) const {
    for (int index = 0; index < 32 * 8; ++index) {
      memory.set_bits(kMetadata, index / 8 * 512 + 32 + index % 8 * 8, 8,
                      type == "ue8m0" ? 124 + random() % 7 : 0x28 + random() % 32);
    }
  }
  double of_row(Memory memory, int row, int block) const {
    return scale(memory, row % 8 * 4 + 2 * thread_a + row / 8, 4 + byte_a + block);
  }
  double of_column(Memory memory, int column, int block) const {
    return scale(memory, column * 4 + thread_b, 8 + byte_b + block);
  }
  double scale(Memory memory, int lane, int byte) const {
    if (type == "ue4m3") return memory.held(kMetadata, e4m3, lane, byte);
    return std::ldexp(1, memory.held(kMetadata, u8, lane, byte) - 127);
  }
};

struct Product {
  int m, n, k;
  Type a, b, c, d;
  string extra;  // A modifier that affects the result.
  std::optional<Scaling> scaling;

  string shape() const { return ".m" + to_string(m) + "n" + to_string(n) + "k" + to_string(k); }
  string types() const { return "." + d.name + "." + a.name + "." + b.name + "." + c.name; }
  int bits() const { return a.register_bits(); }
  int count(const Type& type, int elements) const { return elements * type.bits / bits() / 32; }
  void prepare(Memory memory) const {
    memory.tame(kA, a), memory.tame(kB, b), memory.tame(kC, c);
    for (int index = 0; extra == ".satfinite" && index < kArea / 4; ++index) {
      memory.set_bits(kC, 32 * index, 32, 0x7fffffe0U + index % 61);
    }
  }
  bool agrees(double got, double initial, const std::function<double(int)>& row,
              const std::function<double(int)>& column) const {
    double sum = initial, scale = std::fabs(initial);
    for (int step = 0; step < k; ++step) {
      const double term = extra == ".xor.popc" ? row(step) != column(step) : row(step) * column(step);
      sum += term, scale += std::fabs(term);
    }
    if (d.is_float())
      return std::fabs(got - sum) <= scale * (d.bits == 16 ? 1e-3 : d.bits == 32 ? 4e-6 : 1e-14);
    return got == (extra == ".satfinite" ? std::clamp(sum, -0x1p31, 0x1p31 - 1) : int32_t(int64_t(sum)));
  }
};

// Finds the two bits of metadata for a stored element of a sparse A, and returns its column.
int dense_column(Memory memory, const Product& p, int selector, int row, int stored) {
  const bool is_narrow = p.a.bits <= 8;
  const int unit = stored * p.a.bits / (is_narrow ? 8 : 16);
  const int units_in_thread = is_narrow ? 16 : 8, threads = p.k * p.a.bits / (is_narrow ? 128 : 256);
  const int thread = is_narrow ? unit / units_in_thread * 2 + row / 8 : unit / units_in_thread;
  const int bit = unit % units_in_thread * 2 + (is_narrow ? 0 : row / 8 * 16);
  const int chosen =
      unit / 2 * 4 + memory.bits(kMetadata, (row % 8 * 4 + selector * threads + thread) * 512 + bit, 2);
  return p.a.bits == 32 ? chosen / 2 : p.a.bits == 4 ? chosen * 2 + stored % 2 : chosen;
}

void add_mma(const Product& p, int selector = -1) {
  const bool is_sparse = selector >= 0, rounds = p.a.bits == 64, counts = p.a.bits == 1;
  const int stored_k = is_sparse ? p.k / 2 : p.k, bits = p.bits();
  const int a = p.count(p.a, p.m * stored_k), b = p.count(p.b, p.k * 8), c = p.count(p.c, p.m * 8);
  const string name = string(is_sparse ? "mma.sp::ordered_metadata" : "mma") + ".sync.aligned" + p.shape() +
                      ".row.col" + (counts || rounds ? p.types() + p.extra : p.extra + p.types()) +
                      (p.scaling ? "." + p.scaling->type : "");
  const string code = load_own(kA, bits, a) + load_own(kB, bits, b) + load_own(kC, bits, c) +
                      load_own(kMetadata, 32, 3) + name + " " + registers(kD, bits, c) + ", " +
                      registers(kA, bits, a) + ", " + registers(kB, bits, b) + ", " + registers(kC, bits, c) +
                      (is_sparse ? ", " + name_of(kMetadata, 32, 0) + ", " + to_string(selector) : "") +
                      (p.scaling ? p.scaling->operands() : "") + ";\n" + store_own(kD, kD, bits, c);
  const auto prepare = [=](Memory memory) {
    p.prepare(memory);
    const int pairs[] = {0b0100, 0b1110, 0b1000, 0b1100, 0b1001, 0b1101};
    for (int first = 0; first < 8 * kArea; first += 4) {
      memory.set_bits(kMetadata, first, 4,
                      pairs[memory.bits(kMetadata, first, 4) % (p.a.bits == 32 ? 2 : 6)]);
    }
    if (p.scaling) p.scaling->prepare(memory, std::mt19937(memory.bits(kD, 0, 32)));
  };
  cases.push_back(
      {name, code, prepare, [=](Memory memory) {
         const int packed = bits / p.a.bits;
         std::vector<double> left(p.m * p.k), right(8 * p.k);
         for (int lane = 0; lane < 32; ++lane) {
           for (int i = 0; i < a * packed; ++i) {
             const int row = lane / 4 + (p.m == 16 && i / packed % 2 == 1 ? 8 : 0);
             const int column = lane % 4 * packed + i % packed + i / packed / (p.m / 8) * 4 * packed;
             left[row * p.k + (is_sparse ? dense_column(memory, p, selector, row, column) : column)] =
                 memory.held(kA, p.a, lane, i);
           }
           for (int i = 0; i < b * packed; ++i) {
             right[lane / 4 * p.k + lane % 4 * packed + i % packed + i / packed * 4 * packed] =
                 memory.held(kB, p.b, lane, i);
           }
         }
         for (int cell = 0; p.scaling && cell < p.m * p.k; ++cell) {
           const int line = cell / p.k, block = cell % p.k * p.scaling->blocks / p.k;
           left[cell] *= p.scaling->of_row(memory, line, block);
           if (line < 8) right[cell] *= p.scaling->of_column(memory, line, block);
         }
         for (int lane = 0; lane < 32; ++lane) {
           for (int i = 0; i < p.m / 4; ++i) {
             const int row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
             if (!p.agrees(
                     memory.held(kD, p.d, lane, i), memory.held(kC, p.c, lane, i),
                     [&](int k) { return left[row * p.k + k]; },
                     [&](int k) { return right[column * p.k + k]; })) {
               return false;
             }
           }
         }
         return true;
       }});
}

string kernel_for_cases(const string& target) {
  string ptx = ".version 8.7\n.target " + target + R"(
.address_size 64
.entry run(.param .u64 memory) {
.shared .align 16 .b8 rows[1024];
.reg .pred %is_null;
.reg .b32 %r<40>, %thread, %lane, %index, %row;
.reg .b64 %d<40>, %warp, %own, %generic_row;
mov.u32 %thread, %tid.x; and.b32 %lane, %thread, 31; shr.u32 %index, %thread, 5;
mul.lo.u32 %row, %lane, 5; and.b32 %row, %row, 31; mad.lo.u32 %row, %index, 32, %row;
mov.u32 %r0, rows; mad.lo.u32 %row, %row, 16, %r0;
cvt.u64.u32 %generic_row, %row; cvta.shared.u64 %generic_row, %generic_row;
ld.param.u64 %warp, [memory];
)";
  ptx += "mad.wide.u32 %warp, %index, " + to_string(kAreas * kArea) + ", %warp;\n";
  for (const Case& test : cases) {
    // The branch ends the basic block, as scheduling a huge one is slow.
    ptx += "setp.eq.u64 %is_null, %warp, 0; @%is_null trap;\n";
    ptx += "mad.wide.u32 %own, %lane, 64, %warp;\n" + test.code + "add.u64 %warp, %warp, " +
           to_string(kWarps * kAreas * kArea) + ";\n";
  }
  return ptx + "ret;\n}\n";
}

// With the argument `print`, a program shows its PTX instead.
int run_cases(const string& target, int count, char** arguments) {
  if (count > 1 && string(arguments[1]) == "print") return std::puts(kernel_for_cases(target).c_str()) < 0;
  Bytes bytes(cases.size() * kWarps * kAreas * kArea);
  std::generate(bytes.begin(), bytes.end(), std::mt19937(1));
  const auto memory_of = [&](size_t warp) { return Memory{bytes.data() + warp * kAreas * kArea}; };
  for (size_t warp = 0; warp < cases.size() * kWarps; ++warp) cases[warp / kWarps].prepare(memory_of(warp));
  CUmodule module;
  CUfunction kernel;
  OK(cudaFree(nullptr));
  OK(cuModuleLoadData(&module, kernel_for_cases(target).c_str()));
  OK(cuModuleGetFunction(&kernel, module, "run"));
  const Bytes initial = bytes;
  int failures = 0;
  // The second leaves a compute unit one block, whose warps then get a wave each on an Instinct.
  for (const unsigned unused_shared_bytes : {0, 33 << 10}) {
    uint8_t* device = upload(initial);
    void* parameters[] = {&device};
    OK(cuLaunchKernel(kernel, 1, 1, 1, 32 * kWarps, 1, 1, unused_shared_bytes, nullptr, parameters, nullptr));
    bytes = download(device, bytes.size());
    for (size_t warp = 0; warp < cases.size() * kWarps; ++warp) {
      if (cases[warp / kWarps].check(memory_of(warp))) continue;
      std::printf("FAIL %s, warp %zu\n", cases[warp / kWarps].name.c_str(), warp % kWarps);
      ++failures;
    }
  }
  return failures == 0 ? pass() : 1;
}
