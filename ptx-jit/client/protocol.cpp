#include "ptx-jit/client/protocol.h"

#include <cstring>
#include <type_traits>

namespace transom::jit {
namespace {

// Each structure lists its fields once, for both directions.
void fields(auto& io, KnownWord& w) { io(w.index, w.value); }
void fields(auto& io, Specialisation& s) { io(s.block, s.words); }
void fields(auto& io, SharedPlace& p) { io(p.text, p.position, p.offset); }
void fields(auto& io, Frame& f) {
  io(f.functions, f.parameter_bytes, f.static_shared_bytes, f.dynamic_shared_alignment, f.shared, f.block,
     f.spills_shared);
}
void fields(auto& io, Request& r) {
  io(r.gpu, r.kernels, r.spills_shared, r.output, r.specialisation, r.function, r.frame, r.mirrors_warps);
}
void fields(auto& io, Job& j) { io(j.version, j.task, j.request, j.keeps_lines, j.passes, j.texts); }
void fields(auto& io, Parameter& p) { io(p.offset, p.size); }
void fields(auto& io, KernelInterface& k) {
  io(k.name, k.parameters, k.parameter_bytes, k.static_shared_bytes, k.max_threads, k.required_block,
     k.address, k.defers_functions, k.has_products);
}
void fields(auto& io, Location& l) { io(l.block, l.offset); }
void fields(auto& io, Variable& v) { io(v.name, v.location, v.size, v.is_constant, v.initial_bytes); }
void fields(auto& io, Relocation& r) { io(r.place, r.target, r.first_byte, r.byte_count); }
void fields(auto& io, ModuleInterface& m) {
  io(m.target, m.device_bytes, m.managed_bytes, m.alignment, m.kernels, m.variables, m.relocations);
}
void fields(auto& io, BlockRule& b) { io(b.row_multiple, b.thread_multiple, b.is_one_row, b.has_short_grid); }
void fields(auto& io, Footprint& f) { io(f.pointer, f.writes, f.first, f.end, f.stride, f.limit); }
void fields(auto& io, KernelResources& k) {
  io(k.vector_registers, k.waves_per_simd, k.max_threads, k.uses_messages, k.uses_printf, k.uses_heap,
     k.uses_alloca, k.launches_kernels, k.reads_grid_id, k.flushes_subnormals, k.is_mirrored,
     k.writes_through, k.fixed_shared_bytes, k.spill_boundary, k.atomic_pointers, k.footprints, k.blocks,
     k.frame);
}
void fields(auto& io, Translation& t) { io(t.bytes, t.kernels); }
void fields(auto& io, KernelProblem& p) { io(p.kernel, p.kind, p.message); }
void fields(auto& io, Reply& r) {
  io(r.failed, r.error, r.message, r.report, r.module, r.translation, r.problems);
}

// Every number and length is 64 bits, in the host's byte order.
class Encoder {
 public:
  void operator()(auto&... values) { (put(values), ...); }
  std::string bytes;

 private:
  void number(uint64_t value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void put(std::string& value) { put_bytes(value); }
  void put(std::string_view& value) { put_bytes(value); }
  void put_bytes(std::string_view value) {
    number(value.size());
    bytes += value;
  }
  template <class T>
  void put(std::vector<T>& values) {
    number(values.size());
    for (T& value : values) put(value);
  }
  template <class T>
  void put(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      number(static_cast<uint64_t>(value));
    } else {
      fields(*this, value);
    }
  }
};

[[noreturn]] void garbled() {
  throw Error(Error::Kind::kCompilerFailed, "transom-jit and its client do not match; reinstall Transom");
}

class Decoder {
 public:
  void operator()(auto&... values) { (get(values), ...); }
  std::string_view rest;

 private:
  std::string_view take(uint64_t size) {
    if (size > rest.size()) garbled();
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }
  uint64_t number() {
    uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  void get(std::string& value) { value = take(number()); }
  void get(std::string_view& value) { value = take(number()); }
  template <class T>
  void get(std::vector<T>& values) {
    for (uint64_t left = number(); left > 0; --left) get(values.emplace_back());
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(number());
    } else {
      fields(*this, value);
    }
  }
};

template <class Message>
std::string encode_message(const Message& message) {
  Encoder encoder;
  encoder(const_cast<Message&>(message));
  return std::move(encoder.bytes);
}

template <class Message>
Message decode_message(std::string_view bytes) {
  Message message;
  Decoder decoder{bytes};
  decoder(message);
  if (!decoder.rest.empty()) garbled();
  return message;
}

}  // namespace

std::string encode(const Job& job) { return encode_message(job); }
std::string encode(const Reply& reply) { return encode_message(reply); }

Job decode_job(std::string_view bytes) {
  Job job = decode_message<Job>(bytes);
  if (job.version != kProtocolVersion) garbled();
  return job;
}

Reply decode_reply(std::string_view bytes) { return decode_message<Reply>(bytes); }

}  // namespace transom::jit
