// Checks mma, wmma, ldmatrix, stmatrix and movmatrix against the layouts in the PTX manual and host
// arithmetic. It runs one spelling of each kind; `all` runs every one, and `print` shows their PTX instead.
// nvcc: -arch=compute_90
#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <functional>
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
    memcpy(&word, bytes + area * kArea + first / 8, (count + 7) / 8);
    return word >> first % 8 & ~0ULL >> (64 - count);
  }
  void set_bits(Area area, int first, int count, uint64_t value) const {
    for (int bit = 0; bit < count; ++bit) {
      uint8_t& byte = bytes[area * kArea + (first + bit) / 8];
      byte = (byte & ~(1 << (first + bit) % 8)) | (value >> bit & 1) << (first + bit) % 8;
    }
  }
  double value(Area area, const Type& type, int index) const {
    uint64_t word = bits(area, index * type.bits, type.bits);
    const bool is_negative = word >> (type.bits - 1);
    if (!type.is_float()) return type.name[0] == 's' && is_negative ? word - std::ldexp(1, type.bits) : word;
    if (type.name == "tf32") word &= ~0x1fffULL;
    const int fraction_bits = type.bits - 1 - type.exponent_bits;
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
  // Floats get a magnitude from 2^-7 to 4, which includes e4m3's subnormals. Integers keep their random bits.
  void tame(Area area, const Type& type) const {
    for (int first = 0; type.is_float() && first < 8 * kArea; first += type.bits) {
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

struct Product {
  int m, n, k;
  Type a, b, c, d;
  string extra;  // A modifier that affects the result.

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
                      ".row.col" + (counts || rounds ? p.types() + p.extra : p.extra + p.types());
  const string code = load_own(kA, bits, a) + load_own(kB, bits, b) + load_own(kC, bits, c) +
                      load_own(kMetadata, 32, 1) + name + " " + registers(kD, bits, c) + ", " +
                      registers(kA, bits, a) + ", " + registers(kB, bits, b) + ", " + registers(kC, bits, c) +
                      (is_sparse ? ", " + name_of(kMetadata, 32, 0) + ", " + to_string(selector) : "") +
                      ";\n" + store_own(kD, kD, bits, c);
  const auto prepare = [=](Memory memory) {
    p.prepare(memory);
    const int pairs[] = {0b0100, 0b1110, 0b1000, 0b1100, 0b1001, 0b1101};
    for (int first = 0; first < 8 * kArea; first += 4) {
      memory.set_bits(kMetadata, first, 4,
                      pairs[memory.bits(kMetadata, first, 4) % (p.a.bits == 32 ? 2 : 6)]);
    }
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

// Four products, each in two quads of lanes.
void add_quad_pair_mma(bool a_by_row, bool b_by_row, const Type& c, const Type& d) {
  const Product p{8, 8, 4, f16, f16, c, d};
  const string name = "mma.sync.aligned.m8n8k4" + string(a_by_row ? ".row" : ".col") +
                      (b_by_row ? ".row" : ".col") + p.types();
  const string code = load_own(kA, 32, 2) + load_own(kB, 32, 2) + load_own(kC, 32, c.bits / 4) + name + " " +
                      registers(kD, 32, d.bits / 4) + ", " + registers(kA, 32, 2) + ", " +
                      registers(kB, 32, 2) + ", " + registers(kC, 32, c.bits / 4) + ";\n" +
                      store_own(kD, kD, 32, d.bits / 4);
  cases.push_back({name, code, [=](Memory memory) { p.prepare(memory); },
                   [=](Memory memory) {
                     double left[4][8][4], right[4][8][4], initial[4][64], got[4][64];
                     for (int lane = 0; lane < 32; ++lane) {
                       const int product = lane / 4 % 4, high = lane < 16 ? 0 : 4;
                       for (int i = 0; i < 4; ++i) {
                         (a_by_row ? left[product][lane % 4 + high][i] : left[product][i + high][lane % 4]) =
                             memory.held(kA, f16, lane, i);
                         (b_by_row ? right[product][i + high][lane % 4]
                                   : right[product][lane % 4 + high][i]) = memory.held(kB, f16, lane, i);
                       }
                       for (int i = 0; i < 8; ++i) {
                         const auto cell = [&](const Type& type) {
                           return type.bits == 16
                                      ? (lane % 4 + high) * 8 + i
                                      : ((lane & 1) + (i & 2) + high) * 8 + (i & 4) + (lane & 2) + (i & 1);
                         };
                         initial[product][cell(c)] = memory.held(kC, c, lane, i);
                         got[product][cell(d)] = memory.held(kD, d, lane, i);
                       }
                     }
                     for (int cell = 0; cell < 256; ++cell) {
                       if (!p.agrees(
                               got[cell / 64][cell % 64], initial[cell / 64][cell % 64],
                               [&](int k) { return left[cell / 64][cell / 8 % 8][k]; },
                               [&](int k) { return right[cell / 64][cell % 8][k]; })) {
                         return false;
                       }
                     }
                     return true;
                   }});
}

// `layouts` has an r or a c for each of A, B, C and D. A and D get a padded stride, and the others the
// default.
void add_wmma(const Product& p, const string& layouts) {
  const int bits = p.bits();
  const auto layout = [=](int matrix) { return string(layouts[matrix] == 'r' ? ".row" : ".col"); };
  const auto stride = [=](int matrix, int rows, int columns) {
    return (layouts[matrix] == 'r' ? columns : rows) + (matrix == 0 ? 128 / p.a.bits : matrix == 3 ? 8 : 0);
  };
  const auto index = [=](int matrix, int rows, int columns, int row, int column) {
    return layouts[matrix] == 'r' ? row * stride(matrix, rows, columns) + column
                                  : column * stride(matrix, rows, columns) + row;
  };
  const bool is_half = p.a.name == "f16", counts = p.a.bits == 1;
  const string a = registers(kA, bits, is_half ? 8 : p.count(p.a, p.m * p.k)),
               b = registers(kB, bits, is_half ? 8 : p.count(p.b, p.n * p.k)),
               c = registers(kC, bits, p.count(p.c, p.m * p.n)),
               d = registers(kD, bits, p.count(p.d, p.m * p.n));
  const string name = "wmma.mma" + (counts ? p.extra : "") + ".sync.aligned" + layout(0) + layout(1) +
                      p.shape() + (is_half ? "." + p.d.name + "." + p.c.name : p.types()) +
                      (counts ? "" : p.extra);
  const auto access = [=](const string& what, int matrix, const Type& type) {
    return "wmma." + what + ".sync.aligned" + layout(matrix) + p.shape() + (matrix % 2 ? ".global." : ".") +
           type.name + " ";
  };
  const string code =
      access("load.a", 0, p.a) + a + ", " + place("%warp", kA) + ", " + to_string(stride(0, p.m, p.k)) +
      ";\n" + access("load.b", 1, p.b) + b + ", " + place("%warp", kB) + ";\n" + access("load.c", 2, p.c) +
      c + ", " + place("%warp", kC) + ";\n" + name + " " + d + ", " + a + ", " + b + ", " + c + ";\n" +
      access("store.d", 3, p.d) + place("%warp", kD) + ", " + d + ", " + to_string(stride(3, p.m, p.n)) +
      ";\n" + store_own(kMetadata, kD, bits, p.count(p.d, p.m * p.n));
  cases.push_back({name + " " + layouts, code, [=](Memory memory) { p.prepare(memory); },
                   [=](Memory memory) {
                     const auto result = [&](int row, int column) {
                       return memory.value(kD, p.d, index(3, p.m, p.n, row, column));
                     };
                     bool agrees = true;
                     for (int cell = 0; cell < p.m * p.n; ++cell) {
                       const int row = cell / p.n, column = cell % p.n;
                       agrees &= p.agrees(
                           result(row, column), memory.value(kC, p.c, index(2, p.m, p.n, row, column)),
                           [&](int k) { return memory.value(kA, p.a, index(0, p.m, p.k, row, k)); },
                           [&](int k) { return memory.value(kB, p.b, index(1, p.k, p.n, k, column)); });
                       // Programs rely on a 16 by 16 accumulator being two of mma's, side by side.
                       const int lane = row % 8 * 4 + column % 8 / 2,
                                 element = column / 8 * 4 + row / 8 * 2 + column % 2;
                       agrees &=
                           p.m != 16 || memory.held(kMetadata, p.d, lane, element) == result(row, column);
                     }
                     return agrees;
                   }});
}

// Lane r gives the address of the 16 bytes at row 5r mod 32 of the warp's shared memory.
void add_tile_move(const string& instruction, int count, bool transposes, bool is_generic) {
  const bool loads = instruction == "ldmatrix";
  const string name = instruction + ".sync.aligned.m8n8.x" + to_string(count) + (transposes ? ".trans" : "") +
                      (is_generic ? ".b16" : ".shared.b16");
  const string row = is_generic ? "[%generic_row]" : "[%row]", barrier = "bar.warp.sync -1;\n";
  const string code =
      load_own(kA, 32, 4) + barrier +
      (loads ? "st.shared.v4.b32 [%row], " + registers(kA, 32, 4) + ";\n" + barrier + name + " " +
                   registers(kD, 32, count) + ", " + row + ";\n" + store_own(kD, kD, 32, count)
             : name + " " + row + ", " + registers(kA, 32, count) + ";\n" + barrier + "ld.shared.v4.b32 " +
                   registers(kD, 32, 4) + ", [%row];\n" + store_own(kD, kD, 32, 4));
  cases.push_back({name, code, [](Memory) {},
                   [=](Memory memory) {
                     for (int cell = 0; cell < 64 * count; ++cell) {
                       const int matrix = cell / 64, major = transposes ? cell % 8 : cell / 8 % 8,
                                 minor = transposes ? cell / 8 % 8 : cell % 8;
                       if (memory.held(loads ? kA : kD, b16, cell / 8, cell % 8) !=
                           memory.held(loads ? kD : kA, b16, major * 4 + minor / 2, matrix * 2 + minor % 2)) {
                         return false;
                       }
                     }
                     return true;
                   }});
}

void add_transpose() {
  const string name = "movmatrix.sync.aligned.m8n8.trans.b16";
  const string code =
      load_own(kA, 32, 1) + name + " " + name_of(kD, 32, 0) + ", %r0;\n" + store_own(kD, kD, 32, 1);
  cases.push_back({name, code, [](Memory) {},
                   [](Memory memory) {
                     for (int row = 0; row < 8; ++row) {
                       for (int column = 0; column < 8; ++column) {
                         if (memory.held(kA, b16, row * 4 + column / 2, column % 2) !=
                             memory.held(kD, b16, column * 4 + row / 2, row % 2))
                           return false;
                       }
                     }
                     return true;
                   }});
}

void add_one_of_each_kind() {
  add_mma({16, 8, 16, f16, f16, f32, f32});
  add_mma({16, 8, 8, f16, f16, f16, f16});
  add_mma({16, 8, 8, tf32, tf32, f32, f32});
  add_mma({8, 8, 4, f64, f64, f64, f64, ".rz"});
  add_mma({16, 8, 32, e4m3, e5m2, f32, f32});
  add_mma({16, 8, 16, s8, u8, s32, s32, ".satfinite"});
  add_mma({8, 8, 32, u4, s4, s32, s32});
  add_mma({16, 8, 256, b1, b1, s32, s32, ".xor.popc"});
  add_mma({16, 8, 16, bf16, bf16, f32, f32}, 2);
  add_mma({16, 8, 32, s8, s8, s32, s32}, 1);
  add_quad_pair_mma(true, true, f16, f32);
  add_wmma({16, 16, 16, f16, f16, f16, f32}, "rrcr");
  add_wmma({8, 32, 16, s8, s8, s32, s32}, "ccrc");
  add_tile_move("ldmatrix", 4, false, false);
  add_tile_move("ldmatrix", 2, true, true);
  add_tile_move("stmatrix", 4, true, false);
  add_transpose();
}

void add_every_spelling() {
  for (const auto& [a, c] : {std::pair(f16, f16), {f16, f32}, {bf16, f32}, {tf32, f32}}) {
    for (const int k : {128 / a.bits, 256 / a.bits}) {
      add_mma({16, 8, k, a, a, c, c});
      for (int selector = 0; selector < 512 / (k * a.bits); ++selector)
        add_mma({16, 8, 2 * k, a, a, c, c}, selector);
    }
  }
  for (const auto& [a, b] :
       {std::pair(s8, s8), {s8, u8}, {u8, s8}, {u8, u8}, {s4, s4}, {s4, u4}, {u4, s4}, {u4, u4}}) {
    for (const char* extra : {"", ".satfinite"}) {
      const int k = 128 / a.bits;
      for (const auto& [m, depth] : {std::pair(8, k), {16, k}, {16, 2 * k}})
        add_mma({m, 8, depth, a, b, s32, s32, extra});
      add_mma({16, 8, 2 * k, a, b, s32, s32, extra}, *extra != 0);
      add_mma({16, 8, 4 * k, a, b, s32, s32, extra}, 0);
      if (a.name == b.name && a.bits == 4) add_wmma({8, 8, 32, a, b, s32, s32, extra}, "rcrc");
    }
  }
  for (const auto& [a, b] : {std::pair(e4m3, e4m3), {e4m3, e5m2}, {e5m2, e4m3}, {e5m2, e5m2}}) {
    for (const int k : {16, 32}) add_mma({16, 8, k, a, b, f32, f32}), add_mma({16, 8, k, a, b, f16, f16});
    add_mma({16, 8, 64, a, b, f32, f32}, 0);
  }
  for (const char* extra : {".and.popc", ".xor.popc"}) {
    for (const auto& [m, k] : {std::pair(8, 128), {16, 128}, {16, 256}})
      add_mma({m, 8, k, b1, b1, s32, s32, extra});
    add_wmma({8, 8, 128, b1, b1, s32, s32, extra}, "rccr");
  }
  for (const char* extra : {"", ".rn", ".rm", ".rp"}) add_mma({8, 8, 4, f64, f64, f64, f64, extra});
  for (const int k : {4, 8, 16}) add_mma({16, 8, k, f64, f64, f64, f64});
  for (const string layouts : {"rrrr", "rccr", "crrc", "cccc"}) {
    for (const auto& [c, d] : {std::pair(f16, f16), {f16, f32}, {f32, f32}})
      add_quad_pair_mma(layouts[0] == 'r', layouts[1] == 'r', c, d);
    for (const int m : {8, 16, 32}) {
      for (const auto& [a, c, d] : {std::tuple(f16, f16, f16),
                                    {f16, f32, f16},
                                    {f16, f32, f32},
                                    {bf16, f32, f32},
                                    {s8, s32, s32},
                                    {u8, s32, s32}}) {
        add_wmma({m, 256 / m, 16, a, a, c, d, a.name == "u8" ? ".satfinite" : ""}, layouts);
      }
    }
    add_wmma({16, 16, 8, tf32, tf32, f32, f32}, layouts);
    add_wmma({8, 8, 4, f64, f64, f64, f64}, layouts);
  }
  for (const char* instruction : {"ldmatrix", "stmatrix"}) {
    for (int variant = 0; variant < 12; ++variant)
      add_tile_move(instruction, 1 << variant / 4, variant & 1, variant & 2);
  }
}

string kernel_for_cases() {
  string ptx = R"(.version 8.7
.target sm_90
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

int main(int count, char** arguments) {
  add_one_of_each_kind();
  if (count > 1) add_every_spelling();
  if (count > 1 && string(arguments[1]) == "print") return std::puts(kernel_for_cases().c_str()) < 0;

  Bytes bytes(cases.size() * kWarps * kAreas * kArea);
  std::generate(bytes.begin(), bytes.end(), std::mt19937(1));
  const auto memory_of = [&](size_t warp) { return Memory{bytes.data() + warp * kAreas * kArea}; };
  for (size_t warp = 0; warp < cases.size() * kWarps; ++warp) cases[warp / kWarps].prepare(memory_of(warp));
  uint8_t* device = upload(bytes);
  CUmodule module;
  CUfunction kernel;
  void* parameters[] = {&device};
  OK(cuModuleLoadData(&module, kernel_for_cases().c_str()));
  OK(cuModuleGetFunction(&kernel, module, "run"));
  OK(cuLaunchKernel(kernel, 1, 1, 1, 32 * kWarps, 1, 1, 0, nullptr, parameters, nullptr));
  bytes = download(device, bytes.size());
  int failures = 0;
  for (size_t warp = 0; warp < cases.size() * kWarps; ++warp) {
    if (cases[warp / kWarps].check(memory_of(warp))) continue;
    std::printf("FAIL %s, warp %zu\n", cases[warp / kWarps].name.c_str(), warp % kWarps);
    ++failures;
  }
  return failures == 0 ? pass() : 1;
}
