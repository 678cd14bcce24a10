// How a failure travels up to the ABI, where it becomes an error code and one line for the user.
#pragma once
#include <stdexcept>
#include <string>

namespace transom {

class ApiError : public std::runtime_error {
 public:
  ApiError(int code, const std::string& cause) : std::runtime_error(cause), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

// The same number in the driver and the runtime API.
inline constexpr int kInvalidValue = 1;

// Leave out the cause where the code is an ordinary answer, or the user has been told already.
[[noreturn]] void fail(int code, const std::string& cause = {});
[[noreturn]] void fail(int code, const char* cause);

inline void require(bool condition, const char* cause, int code = kInvalidValue) {
  if (!condition) fail(code, cause);
}

inline void require_flags(unsigned long long flags, unsigned long long known) {
  require((flags & ~known) == 0, "the flags have an unknown bit");
}

template <class T>
T& deref(T* pointer) {
  require(pointer != nullptr, "a required pointer is null");
  return *pointer;
}

// `out(pointer).set(make())` refuses a null pointer before it makes anything.
template <class T>
class Out {
 public:
  explicit Out(T* pointer) : target_(deref(pointer)) {}
  void set(const T& value) const { target_ = value; }

 private:
  T& target_;
};

template <class T>
Out<T> out(T* pointer) {
  return Out<T>(pointer);
}

template <class T, class Value>
void set_if_wanted(T* pointer, const Value& value) {
  if (pointer != nullptr) *pointer = value;
}

}  // namespace transom
