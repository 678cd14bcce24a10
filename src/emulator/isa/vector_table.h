// The table of vector operations. Each is a function of one lane's values, compiled into a loop over a row.
// Modifiers, 16-bit types and packed forms are applied around that loop, so one function serves them all.
// A function that is given to `on` is also inlined into compiled code; one that is given to `each` is called.
#pragma once
#include <bit>
#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "emulator/isa/lanes.h"
#include "emulator/isa/rows.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {

struct VectorOperation {
  // A Type for the result, then '+' if it also sets a flag, then a Type for each source. A source that
  // the instruction does not spell out is VCC, the lane's index, its truth table, or else the destination.
  std::string signature;
  Computation compute;
  Computation saturating;  // For integers and pairs, with `clamp`.
  bool ignores_mode = false;
};

class VectorTable {
 public:
  struct Row {
    std::string_view names;  // Separated by spaces, without "v_".
    std::string_view signature;
    Computation compute;
    Computation saturating = {};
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
void add_coarse_approximations(VectorTable& table);
void add_conversions(VectorTable& table);
void add_dot_products(VectorTable& table);

template <class T, class Flag = bool>
struct Flagged {
  T value;
  Flag flag;
};

template <class T>
[[gnu::always_inline]] inline T load_lane(const u32* row, unsigned lane) {
  if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(row[lane] | u64{row[kRow + lane]} << 32);
  } else {
    return std::bit_cast<T>(row[lane]);
  }
}

template <class T>
[[gnu::always_inline]] inline void store_lane(u32* row, unsigned lane, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    row[2 * kRow + lane] = value ? ~u32{0} : 0;
  } else if constexpr (requires { value.flag; }) {
    store_lane(row, lane, value.value);
    store_lane(row, lane, value.flag);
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
                                   u32 /*active*/) {
    const std::array sources{a, b, c, d};
#ifndef __clang__
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
    for (unsigned lane = 0; lane < kRow; ++lane) {
      store_lane(result, lane, Function{}(load_lane<Parameters>(sources[Index], lane)...));
    }
  }

  static void run_active(u32* result, const u32* a, const u32* b, const u32* c, const u32* d, u32 active) {
    const std::array sources{a, b, c, d};
    for_each_lane(active, [&](unsigned lane) {
      store_lane(result, lane, Function{}(load_lane<Parameters>(sources[Index], lane)...));
    });
  }
};

template <class Function, class Result, class... Parameters>
std::index_sequence_for<Parameters...> parameter_indices(Result (Function::*)(Parameters...) const);

template <class Function, class Call = decltype(&Function::operator())>
using RowLoopOf = RowLoop<Function, Call, decltype(parameter_indices(Call{}))>;

// Applies a lambda to each lane.
template <class Function>
constexpr Computation each(Function /*function*/) {
  return {RowLoopOf<Function>::run};
}

// For a lambda that cannot be vectorised.
template <class Function>
constexpr Computation each_active(Function /*function*/) {
  return {RowLoopOf<Function>::run_active};
}

inline Pair<Direct> load_pair(const u32* rows, unsigned first) {
  using Half = Lanes<u32, Direct>;
  return {Half(Direct{octet(rows, first)}), Half(Direct{octet(rows, kRow + first)})};
}

inline void store_pair(u32* rows, unsigned first, Pair<Direct> value) {
  octet(rows, first) = value.low.word.bits;
  octet(rows, kRow + first) = value.high.word.bits;
}

template <class Function, class Indices, class... Types>
struct OctetLoop;

template <class Function, size_t... Index, class... Types>
struct OctetLoop<Function, std::index_sequence<Index...>, Types...> {
  template <class T, class Word>
  static auto typed(Pair<Word> value) {
    if constexpr (sizeof(T) == 8) {
      return value;
    } else {
      return as<T>(value.low);
    }
  }

  // `put` takes 0 or 1 for a half of the result, or 2 for the flag.
  template <class Result, class Put>
  static void deliver(Result result, Put put) {
    if constexpr (requires { result.flag; }) {
      deliver(result.value, put);
      deliver(result.flag, put);
    } else if constexpr (requires { result.high; }) {
      put(0, result.low.word);
      put(1, result.high.word);
    } else {
      put(std::is_same_v<Result, typename Result::Mask> ? 2 : 0, result.word);
    }
  }

  template <class... Pairs>
  static auto evaluate(Pairs... sources) {
    if constexpr ((std::is_same_v<Types, double> && ...)) {
      return on_doubles(Function{}, sources...);
    } else {
      return Function{}(typed<Types>(sources)...);
    }
  }

  [[gnu::flatten]] static void run(u32* result, const u32* a, const u32* b, const u32* c, const u32* d,
                                   u32 /*active*/) {
    const std::array sources{a, b, c, d};
    for (unsigned first = 0; first < kRow; first += 8) {
      deliver(evaluate(load_pair(sources[Index], first)...),
              [&](unsigned part, Direct word) { octet(result, part * kRow + first) = word.bits; });
    }
  }

  [[gnu::cold]] static void record(const Recorded* sources, Recorded* results) {
    using Half = Lanes<u32, Recorded>;
    deliver(evaluate(Pair<Recorded>{Half(sources[2 * Index]), Half(sources[2 * Index + 1])}...),
            [&](unsigned part, Recorded word) { results[part] = word; });
  }
};

// Applies a generic lambda to Lanes of the given types. For u64 or i64, it gets a Pair.
template <class... Types, class Function>
constexpr Computation on(Function /*function*/) {
  using Loop = OctetLoop<Function, std::index_sequence_for<Types...>, Types...>;
  return {Loop::run, Loop::record};
}

// Uses `Complete`, from `each_active`, only in the lanes where `Test` fails. It keeps rare cases from
// spoiling the loop for common ones.
template <Computation Test, Computation Fast, Computation Complete>
constexpr Computation kWithShortcut{
    [](u32* result, const u32* a, const u32* b, const u32* c, const u32* d, u32 active) {
      Test.run(result, a, b, c, d, active);
      const u32 rare = active & ~mask_of_row(result + 2 * kRow);
      Fast.run(result, a, b, c, d, active);
      if (rare != 0) Complete.run(result, a, b, c, d, rare);
    }};

}  // namespace transom::emulator
