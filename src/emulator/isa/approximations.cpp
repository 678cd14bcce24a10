// The approximate instructions again, for TRANSOM_EMULATOR_COARSE. Each gives the value that is furthest from
// the truth among those that AMD's manuals allow, so about half of the errors go each way.
#include <cmath>
#include <numbers>

#include "emulator/isa/float_formats.h"
#include "emulator/isa/vector_table.h"

namespace transom::emulator {
namespace {

struct Accuracy {
  int digits;
  int min_exponent;
  double ulps;
};
constexpr Accuracy kHalfAccuracy{11, -14, 0.51};
constexpr Accuracy kFloatAccuracy{24, -126, 1};
constexpr Accuracy kDoubleAccuracy{24, -1022, 1};  // The manuals' 2^29 units of a double.

// An exact result stays exact, as in the manuals' examples.
double worst_rounding(double exact, Accuracy accuracy) {
  if (!std::isfinite(exact) || exact == 0) return exact;
  const int scale = accuracy.digits - 1 - std::max(std::ilogb(exact), accuracy.min_exponent);
  const double units = std::ldexp(exact, scale);
  const double nearest = __builtin_roundeven(units);
  const double further = nearest + (units > nearest ? 1 : -1);
  return std::ldexp(units != nearest && std::fabs(further - units) < accuracy.ulps ? further : nearest,
                    -scale);
}

double reciprocal(double x) { return 1 / x; }
double root(double x) { return std::sqrt(x); }
double inverse_root(double x) { return 1 / std::sqrt(x); }
double power(double x) { return std::exp2(x); }
double logarithm(double x) { return x < 0 ? std::sqrt(x) : std::log2(x); }

double sine(double turns) {
  const double rest = turns == 0 ? turns : turns - __builtin_roundeven(turns);
  return std::sin(2 * std::numbers::pi * (std::fabs(rest) > 0.25 ? std::copysign(0.5, rest) - rest : rest));
}

double cosine(double turns) {
  const double rest = turns - __builtin_roundeven(turns);
  return std::isnan(rest) ? rest : sine(0.25 - std::fabs(rest));
}

template <class T, const Accuracy& Allowed, double (*Exact)(double)>
constexpr Computation kCoarse = each_active([](T x) {
  // AMD promises correctly rounded quotients from v_div_fmas. Newton's steps cannot reach that from a
  // reciprocal that is too low, if the divisor's mantissa is all ones.
  constexpr BitsOf<T> kMantissa = (BitsOf<T>{1} << (std::numeric_limits<T>::digits - 1)) - 1;
  const bool critical = Exact == reciprocal && (std::bit_cast<BitsOf<T>>(x) & kMantissa) == kMantissa;
  return static_cast<T>(critical ? Exact(x) : worst_rounding(Exact(x), Allowed));
});

template <class T, const Accuracy& Allowed>
void add_type(VectorTable& table, std::string_view suffix, Type type) {
  table.add(suffix, type,
            {
                {"coarse_rcp_# coarse_rcp_iflag_#", "##", kCoarse<T, Allowed, reciprocal>},
                {"coarse_sqrt_#", "##", kCoarse<T, Allowed, root>},
                {"coarse_rsq_#", "##", kCoarse<T, Allowed, inverse_root>},
                {"coarse_exp_# coarse_exp_legacy_#", "##", kCoarse<T, Allowed, power>},
                {"coarse_log_# coarse_log_legacy_#", "##", kCoarse<T, Allowed, logarithm>},
                // The manuals give no figure for these two.
                {"coarse_sin_#", "##", kCoarse<T, Allowed, sine>},
                {"coarse_cos_#", "##", kCoarse<T, Allowed, cosine>},
            });
}

}  // namespace

void add_coarse_approximations(VectorTable& table) {
  add_type<float, kHalfAccuracy>(table, "f16", kHalf);
  add_type<float, kFloatAccuracy>(table, "f32", kFloat);
  add_type<double, kDoubleAccuracy>(table, "f64", kDouble);
  table.ignore_mode(
      "coarse_rcp_f32 coarse_rcp_iflag_f32 coarse_sqrt_f32 coarse_rsq_f32 coarse_exp_f32 coarse_log_f32 "
      "coarse_exp_legacy_f32 coarse_log_legacy_f32");
}

}  // namespace transom::emulator
