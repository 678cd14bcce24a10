// cp.async.bulk.tensor, done at once by the thread that asks for it. ../lower/tensors.cpp calls these by
// name.
//
// A box is a list of rows, which are runs along dimension 0 and follow one another in shared memory. A row is
// cut into chunks, each of which takes 16 bytes of shared memory and moves as one under a swizzle.
#include "ptx-jit/device/reductions.h"

namespace transom::device {

using abi::Reduction;
using abi::TensorMap;
using abi::U32;
using abi::U64;

// Five coordinates and three im2col offsets. Gathering has a column and four rows, and wide im2col's offsets
// are the halo and the shift.
using Coordinates = int __attribute__((ext_vector_type(8)));

// `shared` is the generic address of shared memory's start. These return the number of bytes that an mbarrier
// counts, or zero if the map does not suit the instruction.
U32 load_tensor(const TensorMap& map, char* shared, U32 offset, U32 rank, U32 mode,
                Coordinates start) asm("transom.load_tensor");
U32 store_tensor(const TensorMap& map, char* shared, U32 offset, U32 rank, U32 mode, Coordinates start,
                 Reduction operation) asm("transom.store_tensor");

namespace {

using abi::ElementType;
using abi::kMaxTensorRank;
using abi::SwizzleAtom;
using abi::TensorMode;
using S64 = __INT64_TYPE__;
using Chunk = U32 __attribute__((ext_vector_type(4)));
using ChunkBits = unsigned __int128;

constexpr U32 kChunkBytes = 16;

#pragma clang attribute push([[gnu::always_inline]], apply_to = function)

// The rows' places in the tensor, as an odometer. A wheel whose step is zero stays, and passes the carry on.
class RowWalk {
 public:
  RowWalk(const TensorMap& map, TensorMode mode, Coordinates start) : start_(start), mode_(mode) {
    const U32 rank = map.rank_less_one + 1;
    const bool is_wide = mode == TensorMode::kIm2colWide;
    const bool is_im2col = is_wide || mode == TensorMode::kIm2col;
    // An interleaved tensor is [N][C / slice][D][H][W][slice], and a box takes one slice of the channels.
    const bool is_interleaved = map.interleave != 0;
    const U32 channels = is_interleaved ? rank - 2 : 0;
    rows_ = is_im2col ? map.box_less_one[1] + 1 + (is_wide ? start[5] : 0) : 1;
#pragma unroll
    for (U32 axis = 0; axis < kMaxTensorRank; ++axis) {
      Wheel& wheel = wheels_[axis];
      wheel.position = wheel.first = axis < rank ? start[axis] : 0;
      if (axis >= rank || axis == channels || (axis == 0 && !is_im2col)) continue;
      const U32 step = map.steps_less_one[axis] + 1;
      if (!is_im2col) {
        wheel.step = step;
        wheel.end = wheel.first + map.box_less_one[axis] + 1;
        rows_ *= map.box_less_one[axis] / step + 1;
      } else if (axis == rank - 1) {
        wheel.step = step;
        wheel.end = wheel.first + __INT_MAX__;
      } else if (!is_wide || axis == 1) {
        const U32 corner = is_interleaved ? axis : axis - 1;
        const U32 shift = start[is_wide ? 6 : 5 + corner];
        wheel = {wheel.position + shift, map.lower_corner[corner] + shift,
                 map.sizes_less_one[axis] + 1 + map.upper_corner[corner] + shift, step};
      }
    }
    if (mode == TensorMode::kGather4) rows_ = 4;
  }

  U32 rows() const { return rows_; }
  int position(U32 axis) const { return wheels_[axis].position; }

  void leave_row(U32 row) {
    if (mode_ == TensorMode::kGather4) {
      wheels_[1].position = start_[2 + row];
      return;
    }
    bool carries = true;
#pragma unroll
    for (Wheel& wheel : wheels_) {
      if (!carries || wheel.step == 0) continue;
      wheel.position += wheel.step;
      carries = static_cast<int>(wheel.end - wheel.position) <= 0;
      if (carries) wheel.position = wheel.first;
    }
  }

 private:
  struct Wheel {
    U32 position = 0;
    U32 first = 0;
    U32 end = 0;
    U32 step = 0;
  };

  Wheel wheels_[kMaxTensorRank];
  Coordinates start_;
  TensorMode mode_;
  U32 rows_;
};

// A chunk's place in the tensor, and the range of its bytes that lie inside.
struct GlobalChunk {
  char* bytes;
  U32 first;
  U32 end;
};

// The chunks of one row.
class Row {
 public:
  explicit Row(const TensorMap& map) {
    const bool is_interleaved = map.interleave != 0;
    const bool is_tiled = map.mode == TensorMode::kTiled;
    unit_bits_ = is_interleaved ? 64 << map.interleave : abi::element_bits(map.type);
    chunk_bytes_ = abi::is_padded(map.type) ? 2 * abi::element_bits(map.type) : kChunkBytes;
    const U32 step = is_interleaved ? map.steps_less_one[0] + 1 : 1;
    const U32 units = is_interleaved && !is_tiled ? 1 : map.box_less_one[0] / step + 1;
    chunks_ = units * unit_bits_ / 8 / chunk_bytes_;
    pair_shift_ = map.interleave == 2 ? 1 : 0;
    stride_ = step * chunk_bytes_ << pair_shift_;
    // Rows that are narrower than the swizzle's span still lie a span apart.
    pitch_ = map.swizzle != 0 && !is_interleaved ? kChunkBytes << map.swizzle : chunks_ * kChunkBytes;
  }

  U32 chunks() const { return chunks_; }
  U32 chunk_bytes() const { return chunk_bytes_; }
  U32 pitch() const { return pitch_; }

  void move_to(const TensorMap& map, const RowWalk& walk) {
    U64 address = map.address;
    bool is_inside = true;
#pragma unroll
    for (U32 axis = 1; axis < kMaxTensorRank; ++axis) {
      const int position = walk.position(axis);
      is_inside &= position >= 0 && static_cast<U32>(position) <= map.sizes_less_one[axis];
      address += position * map.strides[axis - 1];
    }
    origin_ = reinterpret_cast<char*>(address);
    start_ = S64{walk.position(0)} * unit_bits_ >> 3;
    length_ = is_inside ? (S64{map.sizes_less_one[0]} + 1) * unit_bits_ >> 3 : 0;
  }

  // Whether the row is plain bytes, all inside the tensor.
  bool is_whole() const {
    return stride_ == kChunkBytes << pair_shift_ && start_ >= 0 && start_ + chunks_ * kChunkBytes <= length_;
  }
  char* bytes() const { return origin_ + start_; }

  GlobalChunk chunk(U32 index) const {
    const S64 start = start_ + (index >> pair_shift_) * stride_ + (index & pair_shift_) * kChunkBytes;
    const auto clamped = [this](S64 byte) -> U32 {
      return byte < 0 ? 0 : byte > chunk_bytes_ ? chunk_bytes_ : byte;
    };
    return {origin_ + start, clamped(-start), clamped(length_ - start)};
  }

 private:
  U32 unit_bits_;    // Of what dimension 0 counts.
  U32 chunk_bytes_;  // In the tensor.
  U32 chunks_;
  U32 pair_shift_;  // One if chunks come in pairs, as in slices of 32 bytes.
  U32 stride_;      // From one chunk or pair to the next.
  U32 pitch_;
  char* origin_ = nullptr;
  S64 start_ = 0;
  S64 length_ = 0;
};

// A swizzle permutes the atoms in each line of 128 bytes by the line's number. It goes by the address, and
// not by the distance from the start of the box.
class SharedBox {
 public:
  SharedBox(const TensorMap& map, char* shared) : shared_(shared) {
    const SwizzleAtom atom = map.swizzle == 3 ? map.swizzle_atom : SwizzleAtom::k16Bytes;
    atom_shift_ = atom == SwizzleAtom::k16Bytes ? 4 : atom == SwizzleAtom::k64Bytes ? 6 : 5;
    mask_ = (kChunkBytes << map.swizzle) - 1;
    flips_ = atom == SwizzleAtom::k32BytesFlipped;
  }

  Chunk read(U32 offset) const { return flipped(offset, *place(offset)); }
  void write(U32 offset, Chunk chunk) const { *place(offset) = flipped(offset, chunk); }

 private:
  Chunk* place(U32 offset) const {
    return reinterpret_cast<Chunk*>(shared_ + (offset ^ (offset >> 7 << atom_shift_ & mask_)));
  }
  Chunk flipped(U32 offset, Chunk chunk) const { return flips_ && (offset & 128) != 0 ? chunk.zwxy : chunk; }

  char* shared_;
  U32 atom_shift_;
  U32 mask_;
  bool flips_;
};

bool suits(const TensorMap& map, U32 rank, TensorMode mode) {
  return map.rank_less_one + 1U == rank &&
         map.mode == (mode == TensorMode::kGather4 ? TensorMode::kTiled : mode);
}

// A load of tf32 rounds to nearest even.
Chunk converted(Chunk chunk, ElementType type) {
  if (type != ElementType::kTf32 && type != ElementType::kFlushedTf32) return chunk;
  const Chunk rounded = chunk + 0xfff + (chunk >> 13 & 1);
  return ((chunk & 0x7fffffff) > 0x7f800000 ? Chunk(0x7fffffff) : rounded) & 0xffffe000;
}

Chunk read_bytes(const char* bytes) {
  Chunk chunk;
  __builtin_memcpy(&chunk, bytes, sizeof chunk);
  return chunk;
}

Chunk load_chunk(const TensorMap& map, const GlobalChunk& source) {
  if (source.first == 0 && source.end == kChunkBytes) return converted(read_bytes(source.bytes), map.type);
  ChunkBits data = 0;
  ChunkBits inside = 0;
  for (U32 byte = source.first; byte < source.end; ++byte) {
    data |= ChunkBits{static_cast<abi::U8>(source.bytes[byte])} << 8 * byte;
    inside |= ChunkBits{0xff} << 8 * byte;
  }
  const U32 fill = map.fills_with_nan != 0 ? abi::kOutOfBoundsNan * 0x10001 : 0;
  return converted(__builtin_bit_cast(Chunk, data), map.type) | (fill & ~__builtin_bit_cast(Chunk, inside));
}

// One thread does it all, so it keeps several loads in flight. The last chunk may be copied more than once.
void load_whole_row(const TensorMap& map, const Row& row, const SharedBox& box, U32 offset) {
  constexpr U32 kInFlight = 4;
  for (U32 first = 0; first < row.chunks(); first += kInFlight) {
    const auto byte = [&](U32 index) {
      return __builtin_elementwise_min(first + index, row.chunks() - 1) * kChunkBytes;
    };
    Chunk chunks[kInFlight];
#pragma unroll
    for (U32 index = 0; index < kInFlight; ++index) chunks[index] = read_bytes(row.bytes() + byte(index));
#pragma unroll
    for (U32 index = 0; index < kInFlight; ++index)
      box.write(offset + byte(index), converted(chunks[index], map.type));
  }
}

// A store of 6-bit values takes each from a byte of its own, although a load leaves them packed.
ChunkBits pack_six_bits(ChunkBits bytes) {
  ChunkBits packed = 0;
  for (U32 index = 0; index < kChunkBytes; ++index) packed |= (bytes >> 8 * index & 63) << 6 * index;
  return packed;
}

void store_chunk(const TensorMap& map, const GlobalChunk& target, Chunk chunk, Reduction operation) {
  auto bits = __builtin_bit_cast(ChunkBits, chunk);
  if (operation != Reduction::kNone) {
    for (U32 byte = target.first; byte < target.end; byte += abi::element_bits(map.type) / 8)
      reduce_element(target.bytes + byte, bits >> 8 * byte, map.type, operation);
  } else if (target.first == 0 && target.end == kChunkBytes) {
    __builtin_memcpy(target.bytes, &chunk, sizeof chunk);
  } else {
    if (map.type == ElementType::kPaddedB6) bits = pack_six_bits(bits);
    for (U32 byte = target.first; byte < target.end; ++byte) target.bytes[byte] = bits >> 8 * byte;
  }
}

U32 for_each_row(const TensorMap& map, U32 offset, TensorMode mode, Coordinates start, auto copy) {
  RowWalk walk(map, mode, start);
  Row row(map);
  for (U32 index = 0; index < walk.rows(); walk.leave_row(index++)) {
    row.move_to(map, walk);
    copy(row, offset + index * row.pitch());
  }
  return walk.rows() * row.chunks() * row.chunk_bytes();
}

#pragma clang attribute pop

}  // namespace

U32 load_tensor(const TensorMap& map, char* shared, U32 offset, U32 rank, U32 mode, Coordinates start) {
  // A copy stays in registers, which no store can change.
  const TensorMap tensor = map;
  if (!suits(tensor, rank, TensorMode(mode))) return 0;
  const SharedBox box(tensor, shared);
  return for_each_row(tensor, offset, TensorMode(mode), start, [&](const Row& row, U32 row_offset) {
    if (row.is_whole()) return load_whole_row(tensor, row, box, row_offset);
    for (U32 index = 0; index < row.chunks(); ++index)
      box.write(row_offset + index * kChunkBytes, load_chunk(tensor, row.chunk(index)));
  });
}

U32 store_tensor(const TensorMap& map, char* shared, U32 offset, U32 rank, U32 mode, Coordinates start,
                 Reduction operation) {
  const TensorMap tensor = map;
  if (!suits(tensor, rank, TensorMode(mode)) || tensor.type == ElementType::kPaddedB4) return 0;
  if (operation != Reduction::kNone && !can_reduce(tensor.type, operation)) return 0;
  const SharedBox box(tensor, shared);
  return for_each_row(tensor, offset, TensorMode(mode), start, [&](const Row& row, U32 row_offset) {
    for (U32 index = 0; index < row.chunks(); ++index)
      store_chunk(tensor, row.chunk(index), box.read(row_offset + index * kChunkBytes), operation);
  });
}

}  // namespace transom::device
