// What a run of vector instructions does to eight lanes, as a graph of the host's instructions.
#pragma once
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "emulator/isa/lanes.h"

namespace transom::emulator {

struct Node {
  enum Kind : u8 {
    kConstant,
    kComputed,
    // What a register held before the run.
    kVectorRegister,
    kScalarRegister,
    kMaskByte,  // The eight lanes' bits of a scalar register, in every byte.
    kLaneNumber,
    // These have the value in inputs[0].
    kVectorWrite,
    kMaskWrite,
  };

  auto operator<=>(const Node&) const = default;
  unsigned arity() const { return kind == kComputed ? primitive->arity() : (kind >= kVectorWrite ? 1 : 0); }

  Kind kind = kConstant;
  u16 reg = 0;
  std::array<int, 3> inputs{};
  const Primitive* primitive = nullptr;
  std::array<u32, 8> lanes{};
};

// While one exists, Recorded words on its thread belong to it. Inputs come before the nodes that use them.
class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  const std::vector<Node>& nodes() const { return nodes_; }
  // Equal values share a node.
  Recorded add(const Node& node);
  Recorded compute(const Primitive& what, Recorded a, Recorded b, Recorded c);
  void clear();

 private:
  bool is_uniformly(Recorded word, u32 value) const;
  const Node* made_by(const Primitive& what, Recorded word) const;
  bool is_flushed(Recorded word) const;
  std::optional<Recorded> simplify(const Primitive& what, Recorded a, Recorded b, Recorded c);

  std::vector<Node> nodes_;
  std::map<Node, int> known_;
};

}  // namespace transom::emulator
