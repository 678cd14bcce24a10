#include "emulator/compiler/loop.h"

#include <algorithm>
#include <utility>

namespace transom::emulator {
namespace {

constexpr u32 kVectorLoad = 0x0110;
constexpr u32 kVectorStore = 0x0111;
constexpr u32 kVectorTopBits = 0x0150;
constexpr u32 kBroadcastDword = 0x1258;
constexpr u32 kBroadcastByte = 0x1278;
constexpr u32 kShiftByRegister = 0x112f7;

constexpr HostRegister kOctetPointer = kRsi;
constexpr HostRegister kOctetNumber = kRdx;
constexpr HostRegister kFirstLane = kRcx;
constexpr unsigned kActiveLanes = 15;
constexpr unsigned kMerged = 14;
constexpr unsigned kOctetBytes = sizeof(Vector);

class LoopEmitter {
 public:
  // Two octets at a time keep the host busy through chains of dependent instructions.
  LoopEmitter(Assembler& out, const LoopPlan& plan, bool masked)
      : out_(out),
        plan_(plan),
        masked_(masked),
        copies_(masked ? 1 : 2),
        values_(plan.nodes.size() * copies_),
        holders_(masked ? kMerged : 16, nullptr) {}

  void emit() {
    const std::vector<Step> steps = schedule();
    for (size_t index = 0; index < masks_.size(); ++index) clear(kR8 + index);
    clear(kOctetNumber);
    clear(kFirstLane);
    out_.scalar(kOpLoad, true, kOctetPointer, Location::in(kRowsPointer));
    const Label top = out_.new_label();
    const Label next = out_.new_label();
    out_.bind(top);
    if (masked_) select_active_lanes(next);
    for (const Step step : steps) emit_step(step);
    out_.bind(next);
    advance(top);
    for (size_t index = 0; index < masks_.size(); ++index) {
      if (masked_) out_.scalar(kOpAnd, is_wave64(), kR8 + index, scalar_location(kExec));
    }
    for (size_t index = 0; index < masks_.size(); ++index)
      out_.scalar(kOpStore, is_wave64(), kR8 + index, scalar_location(masks_[index]));
  }

 private:
  struct Step {
    int node;
    unsigned copy;
  };
  struct Value {
    std::vector<size_t> uses;  // The steps still to come, last first.
    int reg = -1;
    std::optional<Location> home;  // Memory that holds it too.
    u32 load = kVectorLoad;
  };

  bool is_wave64() const { return plan_.half_count == 2; }
  void clear(unsigned reg) { out_.scalar(kOpXor, false, reg, Location::in(reg)); }
  Value& value(int node, unsigned copy) { return values_[node * copies_ + (varies_[node] ? copy : 0)]; }
  static Location row(unsigned reg, unsigned copy) {
    return Location::at(kOctetPointer, reg * kRowBytes + copy * kOctetBytes);
  }
  static Location mask_byte(unsigned reg, unsigned copy) {
    return Location::at(kWavePointer, scalar_location(reg).offset + copy, kOctetNumber);
  }

  void find_home(int index, unsigned copy) {
    const Node& node = plan_.nodes[index];
    Value& found = value(index, copy);
    switch (node.kind) {
      case Node::kConstant: found.home = out_.constant(node.lanes); break;
      case Node::kVectorRegister:
        found.home = row(node.reg, copy);
        old_rows_[node.reg] = index;
        break;
      case Node::kScalarRegister: found = {.home = scalar_location(node.reg), .load = kBroadcastDword}; break;
      case Node::kMaskByte: found = {.home = mask_byte(node.reg, copy), .load = kBroadcastByte}; break;
      default:
        found.home =
            Location::at(kTurnPointer, offsetof(Turn, lane_indices) + copy * kOctetBytes, kFirstLane, 2);
    }
  }

  std::vector<Step> schedule() {
    const std::vector<Node>& nodes = plan_.nodes;
    std::vector<bool> needed(nodes.size());
    for (const int write : plan_.writes) needed[write] = true;
    for (size_t index = nodes.size(); index-- != 0;) {
      for (unsigned input = 0; needed[index] && input < nodes[index].arity(); ++input)
        needed[nodes[index].inputs[input]] = true;
    }
    std::vector<Step> steps;
    for (int index = 0; index < std::ssize(nodes); ++index) {
      const Node& node = nodes[index];
      varies_.push_back(node.kind > Node::kComputed && node.kind != Node::kScalarRegister);
      if (!needed[index]) continue;
      for (unsigned input = 0; input < node.arity(); ++input)
        varies_[index] = varies_[index] || varies_[node.inputs[input]];
      if (node.kind == Node::kMaskWrite) masks_.push_back(node.reg);
      for (unsigned copy = 0; copy < (varies_[index] ? copies_ : 1); ++copy) {
        if (node.arity() == 0) {
          find_home(index, copy);
        } else {
          steps.push_back({index, copy});
        }
      }
    }
    for (size_t position = steps.size(); position-- != 0;) {
      const auto [index, copy] = steps[position];
      for (unsigned input = 0; input < nodes[index].arity(); ++input)
        value(nodes[index].inputs[input], copy).uses.push_back(position);
    }
    return steps;
  }

  // Evicts the value that is needed last, which is never an input of the current step.
  unsigned take_register(Value& taker) {
    const auto next_use = [](const Value* held) { return held == nullptr ? ~size_t{0} : held->uses.back(); };
    const auto chosen = std::ranges::max_element(holders_, {}, next_use);
    if (Value* evicted = std::exchange(*chosen, &taker)) {
      if (!evicted->home) {
        evicted->home = Location::at(kTurnPointer, offsetof(Turn, spills) + spills_++ * kOctetBytes);
        out_.vector(kVectorStore, evicted->reg, 0, *evicted->home);
      }
      evicted->reg = -1;
    }
    return taker.reg = static_cast<int>(chosen - holders_.begin());
  }

  unsigned in_register(Value& wanted) {
    if (wanted.reg < 0) out_.vector(wanted.load, take_register(wanted), 0, *wanted.home);
    return wanted.reg;
  }

  Location anywhere(Value& wanted) {
    const bool from_memory = wanted.reg < 0 && wanted.load == kVectorLoad &&
                             (wanted.uses.size() == 1 || wanted.home->kind == Location::kAtLabel);
    return from_memory ? *wanted.home : Location::in(in_register(wanted));
  }

  void finish_use(Value& used) {
    used.uses.pop_back();
    if (used.uses.empty() && used.reg >= 0) holders_[std::exchange(used.reg, -1)] = nullptr;
  }

  void accumulate(const Primitive& what, Value& result, Value& a, Value& b, Value& c) {
    const unsigned first = in_register(a);
    const Location second = anywhere(b);
    if (c.uses.size() == 1 && c.reg >= 0) {
      result.reg = std::exchange(c.reg, -1);
      holders_[result.reg] = &result;
    } else {
      const u32 load = c.reg >= 0 ? kVectorLoad : c.load;
      const Location addend = c.reg >= 0 ? Location::in(c.reg) : *c.home;
      out_.vector(load, take_register(result), 0, addend);
    }
    out_.vector(what.encoding, result.reg, first, second);
    for (Value* used : {&a, &b, &c}) finish_use(*used);
  }

  void compute(const Node& node, Value& result, unsigned copy) {
    const Primitive& what = *node.primitive;
    const auto input = [&](unsigned index) -> Value& { return value(node.inputs[index], copy); };
    if (what.shape == Primitive::kAccumulating) {
      accumulate(what, result, input(0), input(1), input(2));
      return;
    }
    const bool unary = what.shape == Primitive::kUnary;
    const unsigned first = unary ? 0 : in_register(input(0));
    const int immediate =
        what.shape == Primitive::kBlending ? static_cast<int>(in_register(input(2)) << 4) : what.immediate;
    const Location last = anywhere(input(what.arity() == 1 ? 0 : 1));
    for (unsigned index = 0; index < what.arity(); ++index) finish_use(input(index));
    const unsigned to = take_register(result);
    if (what.shape == Primitive::kNarrowing) {
      out_.vector(what.encoding, first, 0, Location::in(to), immediate);
    } else {
      out_.vector(what.encoding, to, first, last, immediate);
    }
  }

  void write_row(unsigned reg, Value& written, unsigned copy) {
    const unsigned from = in_register(written);
    if (const auto found = old_rows_.find(reg); found != old_rows_.end()) {
      Value& old = value(found->second, copy);
      if (!old.uses.empty() && &old != &written) {
        in_register(old);
        old.home.reset();
      }
    }
    if (masked_) {
      out_.vector(kVectorLoad, kMerged, 0, row(reg, copy));
      out_.vector(host::kBlend.encoding, kMerged, kMerged, Location::in(from), kActiveLanes << 4);
    }
    out_.vector(kVectorStore, masked_ ? kMerged : from, 0, row(reg, copy));
  }

  void write_mask(unsigned reg, Value& written, unsigned copy) {
    out_.vector(kVectorTopBits, kRax, 0, Location::in(in_register(written)));
    out_.scalar(kOpAddress, false, kRdi, Location::at(kFirstLane, 8 * copy));
    out_.vector(kShiftByRegister, kRax, kRdi, Location::in(kRax), -1, false);
    out_.scalar(kOpOr, true, kR8 + (std::ranges::find(masks_, reg) - masks_.begin()), Location::in(kRax));
  }

  void emit_step(Step step) {
    const Node& node = plan_.nodes[step.node];
    if (node.kind == Node::kComputed) {
      compute(node, value(step.node, step.copy), step.copy);
      return;
    }
    Value& written = value(node.inputs[0], step.copy);
    if (node.kind == Node::kMaskWrite) {
      write_mask(node.reg, written, step.copy);
    } else {
      write_row(node.reg, written, step.copy);
      if (!written.home && varies_[node.inputs[0]]) written.home = row(node.reg, step.copy);
    }
    finish_use(written);
  }

  // Puts each lane's bit of EXEC at the top of the lane.
  void select_active_lanes(Label if_none) {
    out_.scalar(kOpLoadByte, false, kRax, mask_byte(kExec, 0));
    out_.with_immediate(kOpCompare, false, Location::in(kRax), 0);
    out_.jump(kIfZero, if_none);
    out_.vector(kBroadcastByte, kActiveLanes, 0, mask_byte(kExec, 0));
    out_.vector(host::kShiftLeft.encoding, kActiveLanes, kActiveLanes,
                out_.constant({7, 6, 5, 4, 3, 2, 1, 0}));
  }

  void advance(Label top) {
    out_.with_immediate(kOpAdd, true, Location::in(kOctetPointer), kOctetBytes * copies_);
    out_.with_immediate(kOpAdd, false, Location::in(kOctetNumber), copies_);
    out_.with_immediate(kOpAdd, false, Location::in(kFirstLane), 8 * copies_);
    out_.with_immediate(kOpCompare, false, Location::in(kFirstLane), kRow);
    if (is_wave64()) {
      out_.scalar(kOpAddress, true, kRax, Location::at(kRowsPointer, plan_.half_bytes));
      out_.scalar(kOpLoadIfZero, true, kOctetPointer, Location::in(kRax));
      out_.with_immediate(kOpCompare, false, Location::in(kFirstLane), 2 * kRow);
    }
    out_.jump(kIfBelow, top);
  }

  Assembler& out_;
  const LoopPlan& plan_;
  const bool masked_;
  const unsigned copies_;
  std::vector<Value> values_;
  std::vector<Value*> holders_;  // By host register.
  std::vector<bool> varies_;     // By node: whether it differs from one octet to the next.
  std::map<unsigned, int> old_rows_;
  std::vector<unsigned> masks_;
  unsigned spills_ = 0;
};

}  // namespace

void emit_loop(Assembler& out, const LoopPlan& plan, bool masked) { LoopEmitter(out, plan, masked).emit(); }

}  // namespace transom::emulator
