// Lets the compiler check our functions against the toolkit's declarations.
#pragma once
#include <type_traits>

namespace transom::stubs {

template <class Pointer>
struct WithoutResult;
template <class Result, class... Arguments>
struct WithoutResult<Result (*)(Arguments...)> {
  using Type = void(Arguments...);
};

// An implementation takes its entry point's arguments, and throws ApiError instead of returning a code.
template <class Pointer>
using Implementation = typename WithoutResult<Pointer>::Type;

template <class Left, class Right>
inline constexpr bool kPassedAlike = false;

// Whether a call of one function can be passed on unchanged to the other.
template <class LeftResult, class... Left, class RightResult, class... Right>
  requires(sizeof...(Left) == sizeof...(Right))
inline constexpr bool kPassedAlike<LeftResult (*)(Left...), RightResult (*)(Right...)> =
    ((sizeof(Left) == sizeof(Right) && std::is_floating_point_v<Left> == std::is_floating_point_v<Right>) &&
     ...);

}  // namespace transom::stubs
