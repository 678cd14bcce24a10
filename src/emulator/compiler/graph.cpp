#include "emulator/compiler/graph.h"

#include <algorithm>

namespace transom::emulator {
namespace {

thread_local Graph* current_graph = nullptr;

}  // namespace

Recorded Recorded::constant(Vector bits) {
  return current_graph->add({.lanes = std::bit_cast<std::array<u32, 8>>(bits)});
}

Recorded Recorded::record(const Primitive& what, Recorded a, Recorded b, Recorded c) {
  return current_graph->compute(what, a, b, c);
}

Graph::Graph() { current_graph = this; }
Graph::~Graph() { current_graph = nullptr; }

void Graph::clear() {
  nodes_.clear();
  known_.clear();
}

Recorded Graph::add(const Node& node) {
  int index = static_cast<int>(nodes_.size());
  if (node.kind < Node::kVectorWrite) index = known_.try_emplace(node, index).first->second;
  if (index == std::ssize(nodes_)) nodes_.push_back(node);
  return {index};
}

bool Graph::is_uniformly(Recorded word, u32 value) const {
  const Node& node = nodes_[word.node];
  return node.kind == Node::kConstant && std::ranges::count(node.lanes, value) == 8;
}

const Node* Graph::made_by(const Primitive& what, Recorded word) const {
  return nodes_[word.node].primitive == &what ? &nodes_[word.node] : nullptr;
}

// Recognises the result of without_denormals.
bool Graph::is_flushed(Recorded word) const {
  const Node* masked = made_by(host::kAnd, word);
  const Node* mask = masked != nullptr ? made_by(host::kShiftRightSigned, {masked->inputs[1]}) : nullptr;
  if (mask == nullptr || !is_uniformly({mask->inputs[0]}, 0x80000000)) return false;
  const Node* exponent = made_by(host::kAnd, {mask->inputs[1]});
  return exponent != nullptr && exponent->inputs[0] == masked->inputs[0] &&
         is_uniformly({exponent->inputs[1]}, 0x7f800000);
}

std::optional<Recorded> Graph::simplify(const Primitive& what, Recorded a, Recorded b, Recorded c) {
  const auto is_any = [&](const auto&... primitives) { return ((&what == &primitives) || ...); };
  const auto out_of_range = [&](Recorded count) {
    const Node& node = nodes_[count.node];
    return node.kind == Node::kConstant && std::ranges::min(node.lanes) > 31;
  };
  if (is_uniformly(b, 0) && is_any(host::kAdd, host::kSubtract, host::kOr, host::kXor, host::kShiftLeft,
                                   host::kShiftRight, host::kShiftRightSigned)) {
    return a;
  }
  if (is_uniformly(a, 0) && is_any(host::kAdd, host::kOr, host::kXor)) return b;
  if (is_any(host::kShiftLeft, host::kShiftRight) && (is_uniformly(a, 0) || out_of_range(b))) return add({});
  if (is_any(host::kAnd, host::kMultiply) && (is_uniformly(a, 0) || is_uniformly(b, 0))) return add({});
  if (is_any(host::kAnd)) {
    if (is_uniformly(a, ~0U) || is_uniformly(b, ~0U)) return is_uniformly(a, ~0U) ? b : a;
    const Recorded flushing = add({Node::kComputed, 0, {a.node, b.node}, &what});
    if (is_flushed(a) && is_flushed(flushing)) return a;
  }
  if (is_any(host::kBlend, host::kBlendBytes)) {
    if (is_uniformly(c, 0)) return a;
    if (is_uniformly(c, ~0U) || is_uniformly(c, 0x80808080)) return b;
    const Node* inverse = made_by(host::kXor, c);
    if (inverse != nullptr && is_uniformly({inverse->inputs[1]}, ~0U))
      return compute(what, b, a, {inverse->inputs[0]});
  }
  // Doubles that were just split into their halves need not be joined again.
  const Node* low = made_by(host::kLowHalves, a);
  const Node* high = made_by(host::kHighHalves, b);
  if (is_any(host::kJoinFront, host::kJoinBack) && low != nullptr && high != nullptr &&
      low->inputs == high->inputs) {
    return Recorded{low->inputs[is_any(host::kJoinFront) ? 0 : 1]};
  }
  return std::nullopt;
}

Recorded Graph::compute(const Primitive& what, Recorded a, Recorded b, Recorded c) {
  const auto is_constant = [&](Recorded word) { return nodes_[word.node].kind == Node::kConstant; };
  const auto value = [&](Recorded word) { return std::bit_cast<Vector>(nodes_[word.node].lanes); };
  if (is_constant(a) && is_constant(b) && is_constant(c))
    return Recorded::constant(what.run(value(a), value(b), value(c)));
  if (const auto simpler = simplify(what, a, b, c)) return *simpler;
  return add({Node::kComputed, 0, {a.node, b.node, what.arity() == 3 ? c.node : 0}, &what});
}

}  // namespace transom::emulator
