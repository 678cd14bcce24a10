// Checks mma, wmma, ldmatrix, stmatrix and movmatrix against the layouts in the PTX manual and host
// arithmetic. It runs one spelling of each kind; `all` runs every one, and `print` shows their PTX instead.
// nvcc: -arch=compute_90
#include "matrix_cases.h"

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
  add_mma({16, 8, 8, f32, f32, f32, f32, ".kind::transom"});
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

int main(int count, char** arguments) {
  add_one_of_each_kind();
  if (count > 1) add_every_spelling();
  return run_cases("sm_90", count, arguments);
}
