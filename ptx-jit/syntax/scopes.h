// What the names in a function body mean, as its scopes open and close.
#pragma once
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ptx-jit/syntax/tree.h"

namespace transom::jit::ptx {

class Scopes {
 public:
  struct Binding {
    const Variable* variable = nullptr;
    uint32_t first_register = 0;  // Of the one named, within a range such as `%r<10>`.
    size_t depth = 0;
  };

  Scopes(const Unit& unit, std::vector<Label>& labels) : unit_(unit), labels_(labels) {}

  void open() { scopes_.emplace_back(); }
  // Labels that the scope used but did not define belong to the one around it.
  void close();

  void declare(const Variable& variable);
  Binding find(std::string_view name) const;

  // A label may be used before it is defined, so uses get their final number from `resolve_label`.
  uint32_t use_label(std::string_view name);
  uint32_t define_label(std::string_view name, Label::Kind kind);
  uint32_t resolve_label(uint32_t use) const;

 private:
  using Bindings = std::unordered_map<std::string_view, std::vector<Binding>>;

  struct Scope {
    std::vector<std::vector<Binding>*> declared;
    std::unordered_map<std::string_view, uint32_t> labels;
  };

  const Unit& unit_;
  std::vector<Label>& labels_;
  std::vector<uint32_t> outer_labels_;
  std::vector<Scope> scopes_;
  Bindings names_;
  Bindings ranges_;
  uint64_t registers_ = 0;
};

}  // namespace transom::jit::ptx
