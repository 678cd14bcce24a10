// Checks sm_120's products of 8, 6 and 4 bits, with and without scales, and its ldmatrix and stmatrix for
// bytes. The manual shows some layouts only in figures; those here agree with CUTLASS's. It runs one spelling
// of each kind; `all` runs more, and `print` shows their PTX instead.
// nvcc: -gencode arch=compute_120a,code=compute_120a
#include "matrix_cases.h"

const Type e3m2{"e3m2", 8, 3, 2}, e2m3{"e2m3", 8, 2, 2}, e2m1{"e2m1", 8, 2, 2, 2}, packed_e2m1{"e2m1", 4, 2};

// A sparse product is twice as deep.
void add_product(bool is_sparse, const string& kind, const Type& a, const Type& b, const Type& sums,
                 const std::optional<Scaling>& scaling = {}) {
  const string scaled = scaling ? ".block_scale.scale_vec::" + to_string(scaling->blocks) + "X" : "";
  add_mma({16, 8, (is_sparse ? 512 : 256) / a.bits, a, b, sums, sums, ".kind::" + kind + scaled, scaling},
          is_sparse ? 0 : -1);
}

// Row r of the matrices is what lane r had in A, and is 16 values of `bits` each.
void add_byte_load(bool transposes, int count, int bits) {
  const string format = bits == 8 ? ".b8" : bits == 6 ? ".b8x16.b6x16_p32" : ".b8x16.b4x16_p64";
  const string name = string("ldmatrix.sync.aligned") + (transposes ? ".m16n16.trans.x" : ".m8n16.x") +
                      to_string(count) + ".shared" + format;
  const int words = transposes ? 2 * count : count;
  const string code = load_own(kA, 32, 4) + "bar.warp.sync -1;\nst.shared.v4.b32 [%row], " +
                      registers(kA, 32, 4) + ";\nbar.warp.sync -1;\n" + name + " " +
                      registers(kD, 32, words) + ", [%row];\n" + store_own(kD, kD, 32, words);
  const auto check = [=](Memory memory) {
    for (int cell = 0; cell < 128 * words; ++cell) {
      const int row = cell / 16, column = cell % 16;
      const double got = transposes ? memory.held(kD, u8, column % 8 * 4 + row % 16 / 4,
                                                  row / 16 * 8 + column / 8 * 4 + row % 4)
                                    : memory.held(kD, u8, row % 8 * 4 + column / 4, row / 8 * 4 + column % 4);
      if (got != memory.bits(kA, row * 512 + column * bits, bits)) return false;
    }
    return true;
  };
  cases.push_back({name, code, [](Memory) {}, check});
}

void add_byte_store(int count) {
  const string name = "stmatrix.sync.aligned.m16n8.x" + to_string(count) + ".trans.shared.b8";
  const string code = load_own(kA, 32, 4) + "bar.warp.sync -1;\n" + name + " [%row], " +
                      registers(kA, 32, count) + ";\nbar.warp.sync -1;\nld.shared.v4.b32 " +
                      registers(kD, 32, 4) + ", [%row];\n" + store_own(kD, kD, 32, 4);
  const auto check = [=](Memory memory) {
    for (int cell = 0; cell < 128 * count; ++cell) {
      const int row = cell / 16, column = cell % 16;
      if (memory.held(kD, u8, row, column) !=
          memory.held(kA, u8, column % 8 * 4 + row % 8 / 2, row / 8 * 4 + column / 8 * 2 + row % 2))
        return false;
    }
    return true;
  };
  cases.push_back({name, code, [](Memory) {}, check});
}

void add_one_of_each_kind() {
  add_product(false, "f8f6f4", e3m2, e2m1, f32);
  add_product(false, "mxf8f6f4", e4m3, e2m3, f32, Scaling{"ue8m0", 1, 3, 1, 1, 2});
  add_product(false, "mxf4", packed_e2m1, packed_e2m1, f32, Scaling{"ue8m0", 2, 2, 0, 0, 3});
  add_product(true, "mxf4nvf4", packed_e2m1, packed_e2m1, f32, Scaling{"ue4m3", 4, 0, 1, 0, 1});
  add_byte_load(false, 4, 4);
  add_byte_load(true, 2, 6);
  add_byte_load(true, 1, 8);
  add_byte_store(2);
}

void add_more_spellings() {
  for (const bool is_sparse : {false, true}) {
    for (const auto& [a, b] : {std::pair(e2m1, e5m2), {e2m3, e3m2}}) {
      add_product(is_sparse, "f8f6f4", a, b, a.name == "e2m1" ? f32 : f16);
      add_product(is_sparse, "mxf8f6f4", b, a, f32, Scaling{"ue8m0", 1, 0, 0, 2, 0});
    }
    add_product(is_sparse, "mxf4nvf4", packed_e2m1, packed_e2m1, f32, Scaling{"ue8m0", 2, 0, 1, 2, 0});
    add_product(is_sparse, "mxf4nvf4", packed_e2m1, packed_e2m1, f32, Scaling{"ue4m3", 4, 0, 0, 0, 2});
  }
  for (const int count : {1, 2, 4}) {
    add_byte_load(false, count, 6);
    add_byte_store(count);
  }
  add_byte_load(true, 1, 4);
  add_byte_load(true, 2, 8);
}

int main(int count, char** arguments) {
  add_one_of_each_kind();
  if (count > 1) add_more_spellings();
  return run_cases("sm_120a", count, arguments);
}
