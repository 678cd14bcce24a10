#include "ptx-jit/syntax/scopes.h"

#include "ptx-jit/syntax/limits.h"
#include "support/text.h"

namespace transom::jit::ptx {

void Scopes::close() {
  const Scope closed = std::move(scopes_.back());
  scopes_.pop_back();
  for (std::vector<Binding>* bindings : closed.declared) bindings->pop_back();
  std::string_view undeclared;
  for (const auto& [name, label] : closed.labels) {
    if (labels_[label].kind != Label::Kind::kUndefined) continue;
    if (!scopes_.empty()) {
      outer_labels_[label] = scopes_.back().labels.try_emplace(name, label).first->second;
    } else if (undeclared.empty() || name.data() < undeclared.data()) {
      undeclared = name;
    }
  }
  if (!undeclared.empty()) unit_.fail(undeclared, text("{} is not declared", quoted(undeclared)));
}

void Scopes::declare(const Variable& variable) {
  std::vector<Binding>& bindings = (variable.register_count != 0 ? ranges_ : names_)[variable.name];
  if (!bindings.empty() && bindings.back().depth == scopes_.size() && variable.name != "_") {
    unit_.fail(variable.name, text("{} is declared twice", quoted(variable.name)));
  }
  bindings.push_back({&variable, static_cast<uint32_t>(registers_), scopes_.size()});
  scopes_.back().declared.push_back(&bindings);
  if (variable.space != Space::kRegister) return;
  registers_ += uint64_t{std::max(variable.register_count, 1U)} * variable.vector_length;
  if (registers_ > kMaxRegisters)
    unit_.refuse_size(variable.name, text("more than {} registers", kMaxRegisters));
}

Scopes::Binding Scopes::find(std::string_view name) const {
  Binding best;
  if (const auto found = names_.find(name); found != names_.end() && !found->second.empty()) {
    best = found->second.back();
  }
  // `%r12` may be of `%r<13>` or of `%r1<3>`.
  uint64_t number = 0;
  for (uint64_t weight = 1;
       name.size() > 1 && name.back() >= '0' && name.back() <= '9' && weight < kMaxRegisters; weight *= 10) {
    const bool has_leading_zero = name.back() == '0' && weight > 1;
    number += weight * (name.back() - '0');
    name.remove_suffix(1);
    const auto found = has_leading_zero ? ranges_.end() : ranges_.find(name);
    if (found == ranges_.end()) continue;
    for (const Binding& range : found->second) {
      if (number >= range.variable->register_count || range.depth <= best.depth) continue;
      best = range;
      best.first_register += number * range.variable->vector_length;
    }
  }
  return best;
}

uint32_t Scopes::use_label(std::string_view name) {
  const auto [entry, is_new] = scopes_.back().labels.try_emplace(name, labels_.size());
  if (is_new) {
    if (labels_.size() == kMaxDeclarations)
      unit_.refuse_size(name, text("more than {} labels", kMaxDeclarations));
    labels_.emplace_back();
    outer_labels_.push_back(entry->second);
  }
  return entry->second;
}

uint32_t Scopes::define_label(std::string_view name, Label::Kind kind) {
  const uint32_t label = use_label(name);
  if (labels_[label].kind != Label::Kind::kUndefined)
    unit_.fail(name, text("{} is defined twice", quoted(name)));
  labels_[label].kind = kind;
  return label;
}

uint32_t Scopes::resolve_label(uint32_t use) const {
  while (outer_labels_[use] != use) use = outer_labels_[use];
  return use;
}

}  // namespace transom::jit::ptx
