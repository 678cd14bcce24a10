// The table of vector operations. Each is a function of one lane's values, compiled into a loop over a row.
// Modifiers, 16-bit types and packed forms are applied around that loop, so one function serves them all.
#pragma once
#include <bit>
#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "emulator/isa/rows.h"

namespace transom::emulator {

struct VectorOperation {
  // A Type for the result, then '+' if it also sets a flag, then a Type for each source. A source that
  // the instruction does not spell out is VCC, the lane's index, or else the destination.
  std::string signature;
  RowFunction compute;
  RowFunction saturating = nullptr;  // For integers, with `clamp`.
  bool ignores_mode = false;
};

class VectorTable {
 public:
  struct Row {
    std::string_view names;  // Separated by spaces, without "v_".
    std::string_view signature;
    RowFunction compute;
    RowFunction saturating = nullptr;
  };

  // A '#' stands for `suffix` in names, and for `type` in signatures.
  void add(std::string_view suffix, Type type, std::initializer_list<Row> rows);
  void add(std::initializer_list<Row> rows) { add("", kInt32, rows); }
  void ignore_mode(std::string_view names);
  const VectorOperation* find(const std::string& name) const;

 private:
  std::unordered_map<std::string, VectorOperation> operations_;
};

const VectorTable& vector_table();
void add_integer_operations(VectorTable& table);
void add_float_operations(VectorTable& table);
void add_division_operations(VectorTable& table);
void add_conversions(VectorTable& table);
void add_dot_products(VectorTable& table);

// A 64-bit value, for operations that are faster on its halves.
struct Halves {
  u32 low;
  u32 high;
};

template <class T>
struct Flagged {
  T value;
  bool flag;
};

template <class T>
[[gnu::always_inline]] inline T load_lane(const u32* row, unsigned lane) {
  if constexpr (std::is_same_v<T, Halves>) {
    return {row[lane], row[kRow + lane]};
  } else if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(row[lane] | u64{row[kRow + lane]} << 32);
  } else {
    return std::bit_cast<T>(row[lane]);
  }
}

template <class T>
[[gnu::always_inline]] inline void store_lane(u32* row, u32* flag, unsigned lane, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    flag[lane] = value ? ~u32{0} : 0;
  } else if constexpr (requires { value.flag; }) {
    store_lane(row, flag, lane, value.value);
    store_lane(row, flag, lane, value.flag);
  } else if constexpr (std::is_same_v<T, Halves>) {
    row[lane] = value.low;
    row[kRow + lane] = value.high;
  } else if constexpr (sizeof(T) == 8) {
    row[lane] = static_cast<u32>(std::bit_cast<u64>(value));
    row[kRow + lane] = std::bit_cast<u64>(value) >> 32;
  } else {
    row[lane] = std::bit_cast<u32>(value);
  }
}

template <class Function, class Call, class Indices>
struct RowLoop;

template <class Function, class Result, class... Parameters, size_t... Index>
struct RowLoop<Function, Result (Function::*)(Parameters...) const, std::index_sequence<Index...>> {
  [[gnu::flatten]] static void run(u32* result, const u32* a, const u32* b, const u32* c, const u32* d,
                                   u32* flag) {
    const std::array sources{a, b, c, d};
    // Rows may coincide, but never overlap otherwise.
#ifndef __clang__
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
    for (unsigned lane = 0; lane < kRow; ++lane) {
      store_lane(result, flag, lane, Function{}(load_lane<Parameters>(sources[Index], lane)...));
    }
  }
};

template <class Function, class Result, class... Parameters>
std::index_sequence_for<Parameters...> parameter_indices(Result (Function::*)(Parameters...) const);

// The row function that applies a lambda to each lane.
template <class Function>
constexpr RowFunction each(Function /*function*/) {
  using Call = decltype(&Function::operator());
  return RowLoop<Function, Call, decltype(parameter_indices(Call{}))>::run;
}

// Uses `Fast` when `Test` holds in every lane. It keeps rare cases from spoiling the loop for common ones.
template <RowFunction Test, RowFunction Fast, RowFunction Complete>
void with_shortcut(u32* result, const u32* a, const u32* b, const u32* c, const u32* d, u32* flag) {
  Rows<1> passed;
  Test(nullptr, a, b, c, d, passed.lanes);
  (mask_of_row(passed.lanes) == kAllLanes ? Fast : Complete)(result, a, b, c, d, flag);
}

}  // namespace transom::emulator
