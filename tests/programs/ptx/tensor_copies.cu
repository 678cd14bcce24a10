// Copies through tensor maps, in both directions, against a host model that places one element at a time.
// nvcc: -gencode arch=compute_120a,code=compute_120a
#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "../check.h"

using Bytes = std::vector<uint8_t>;
constexpr int kSharedBytes = 4096, kTensorBytes = 32768;

enum Mode { kTile, kIm2col, kWide, kGather, kStore, kStoreIm2col, kAdd, kMax };

struct Request {
  Mode mode;
  int rank;
  int start[5];
  unsigned short offsets[3];
  int shared_offset;
  unsigned bytes;  // That the mbarrier waits for.
};

#define COPY(instruction, operands)                                                                   \
  asm volatile(instruction " " operands ";" ::"r"(box), "l"(&map), "r"(barrier), "r"(r.start[0]),     \
               "r"(r.start[1]), "r"(r.start[2]), "r"(r.start[3]), "r"(r.start[4]), "h"(r.offsets[0]), \
               "h"(r.offsets[1]), "h"(r.offsets[2]), "l"(0x1000000000000000)                          \
               : "memory")
#define LOAD(rank, space, rest, at, more)                                                          \
  COPY("cp.async.bulk.tensor." rank ".shared::" space ".global.mbarrier::complete_tx::bytes" rest, \
       "[%0], [%1, {" at "}], [%2]" more)
#define STORE(name, rank, rest, at) \
  COPY(name ".async.bulk.tensor." rank ".global.shared::cta" rest ".bulk_group", "[%1, {" at "}], [%0]")

__device__ void start_copy(const CUtensorMap& map, const Request& r, unsigned box, unsigned barrier) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
  switch (r.mode * 10 + r.rank) {
    case kTile * 10 + 1: LOAD("1d", "cta", "", "%3", ""); break;
    case kTile * 10 + 2:
      COPY("cp.async.bulk.prefetch.tensor.2d.L2.global", "[%1, {%3, %4}]");
      LOAD("2d", "cluster", ".tile.L2::cache_hint", "%3, %4", ", %11");
      break;
    case kTile * 10 + 3: LOAD("3d", "cluster", ".multicast::cluster", "%3, %4, %5", ", 1"); break;
    case kTile * 10 + 4: LOAD("4d", "cta", "", "%3, %4, %5, %6", ""); break;
    case kTile * 10 + 5: LOAD("5d", "cta", "", "%3, %4, %5, %6, %7", ""); break;
    case kIm2col * 10 + 3: LOAD("3d", "cta", ".im2col", "%3, %4, %5", ", {%8}"); break;
    case kIm2col * 10 + 4: LOAD("4d", "cluster", ".im2col", "%3, %4, %5, %6", ", {%8, %9}"); break;
    case kIm2col * 10 + 5: LOAD("5d", "cta", ".im2col", "%3, %4, %5, %6, %7", ", {%8, %9, %10}"); break;
    case kWide * 10 + 4: LOAD("4d", "cta", ".im2col::w", "%3, %4, %5, %6", ", {%8, %9}"); break;
    case kGather * 10 + 2: LOAD("2d", "cta", ".tile::gather4", "%3, %4, %5, %6, %7", ""); break;
    case kStore * 10 + 2: STORE("cp", "2d", "", "%3, %4"); break;
    case kStore * 10 + 3: STORE("cp", "3d", ".tile", "%3, %4, %5"); break;
    case kStoreIm2col * 10 + 4: STORE("cp", "4d", ".im2col_no_offs", "%3, %4, %5, %6"); break;
    case kAdd * 10 + 2: STORE("cp.reduce", "2d", ".add", "%3, %4"); break;
    case kMax * 10 + 2: STORE("cp.reduce", "2d", ".max", "%3, %4"); break;
    default: __trap();
  }
}

// Shared memory starts as `image`, and ends there. The map is `in_memory` if there is one.
__global__ void copy(const __grid_constant__ CUtensorMap map, const CUtensorMap* in_memory, Request r,
                     uint4* image) {
  __shared__ __align__(1024) uint4 shared[kSharedBytes / 16];
  __shared__ uint64_t mbarrier;
  const unsigned barrier = __cvta_generic_to_shared(&mbarrier);
  for (int i = threadIdx.x; i < kSharedBytes / 16; i += blockDim.x) shared[i] = image[i];
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 33) {
    if (in_memory != nullptr)
      asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(in_memory) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(r.bytes) : "memory");
    start_copy(in_memory != nullptr ? *in_memory : map, r, __cvta_generic_to_shared(shared) + r.shared_offset,
               barrier);
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
  }
  asm volatile(
      "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra again; }" ::
          "r"(barrier)
      : "memory");
  __syncthreads();
  for (int i = threadIdx.x; i < kSharedBytes / 16; i += blockDim.x) image[i] = shared[i];
}

// As Triton does, from zeroed bytes: f64, 6 by 5 with rows 64 bytes apart, and a box of 4 by 7 in steps of 1
// and 2.
__global__ void build_map(CUtensorMap* map, void* address) {
  __shared__ __align__(128) unsigned draft[32];
  const unsigned at = __cvta_generic_to_shared(draft);
  draft[threadIdx.x] = 0;
  __syncwarp();
#define REPLACE(field, type, operands)                                                                      \
  asm volatile("tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " operands ";" ::"r"(at), \
               "l"(address)                                                                                 \
               : "memory")
  if (threadIdx.x == 0) {
    REPLACE("global_address", "b64", "%1");
    REPLACE("rank", "b32", "1");
    REPLACE("box_dim", "b32", "0, 4");
    REPLACE("box_dim", "b32", "1, 7");
    REPLACE("global_dim", "b32", "0, 6");
    REPLACE("global_dim", "b32", "1, 5");
    REPLACE("global_stride", "b64", "0, 64");
    REPLACE("element_stride", "b32", "0, 1");
    REPLACE("element_stride", "b32", "1, 2");
    REPLACE("elemtype", "b32", "9");
    REPLACE("interleave_layout", "b32", "0");
    REPLACE("swizzle_mode", "b32", "1");
    REPLACE("fill_mode", "b32", "1");
  }
  __syncwarp();
  asm volatile(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;"
      "fence.proxy.tensormap::generic.release.gpu;" ::"l"(map),
      "r"(at)
      : "memory");
}

// The manual's tables: which 16 bytes of the source each 16 bytes of a line of shared memory get.
const std::vector<const char*> kSwizzles[] = {
    {"01234567"},
    {"01234567", "10325476"},
    {"01234567", "10325476", "23016745", "32107654"},
    {"01234567", "10325476", "23016745", "32107654", "45670123", "54761032", "67452301", "76543210"},
    {"01234567", "23016745", "45670123", "67452301"},
    {"01234567", "23016745", "45670123", "67452301"},
    {"01234567", "45670123"}};
constexpr int kSpans[] = {0, 32, 64, 128, 128, 128, 128};
constexpr int kTypeBits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6};

using Point = std::array<int, 5>;

struct Case {
  Mode mode;
  CUtensorMapDataType type;
  std::vector<cuuint64_t> sizes;
  std::vector<unsigned> box;  // For im2col, the channels and the pixels.
  Point start;
  int swizzle = 0;
  std::array<unsigned, 5> steps{1, 1, 1, 1, 1};
  std::array<int, 3> lower{}, upper{};
  std::array<unsigned short, 3> offsets{};
  int interleave = 0, fills_with_nan = 0, shared_offset = 0;
  bool is_built_by_kernel = false;

  int rank() const { return sizes.size(); }
  bool is_im2col() const { return mode == kIm2col || mode == kWide || mode == kStoreIm2col; }
  bool is_padded() const { return type >= CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B; }
  int bits() const { return interleave != 0 ? 128 * interleave : kTypeBits[type]; }
  // Rows are padded to 32 bytes.
  cuuint64_t stride(int axis) const {
    return axis == 1 ? (sizes[0] * bits() + 255) / 256 * 32 : stride(axis - 1) * sizes[axis - 1];
  }

  // The first element of each row, in order.
  std::vector<Point> rows() const {
    if (mode == kGather)
      return {{start[0], start[1]}, {start[0], start[2]}, {start[0], start[3]}, {start[0], start[4]}};
    std::vector<Point> points{start};
    for (int axis = interleave != 0 && is_im2col() ? 0 : 1; axis < rank(); ++axis) {
      if (interleave != 0 ? axis == rank() - 2 : mode == kWide && axis != 1 && axis != rank() - 1) continue;
      int first = start[axis], end = first + (is_im2col() ? 64 : box[axis]);
      if (is_im2col() && axis != rank() - 1)
        first = lower[corner(axis)], end = sizes[axis] + upper[corner(axis)];
      std::vector<Point> longer;
      for (int position = first; position < end; position += steps[axis]) {
        for (Point point : points) point[axis] = position, longer.push_back(point);
      }
      points = longer;
    }
    if (!is_im2col()) return points;
    points.erase(points.begin(), std::find(points.begin(), points.end(), start));
    EXPECT(points.size() >= box[1] + offsets[0]);
    points.resize(box[1] + (mode == kWide ? offsets[0] : 0));
    for (Point& point : points) {
      if (mode == kWide) point[1] += offsets[1];
      for (int index = 0; mode != kWide && index < rank() - 2; ++index)
        point[index + (interleave == 0)] += offsets[index];
    }
    return points;
  }
  int corner(int axis) const { return axis - (interleave == 0); }
  int row_elements() const {
    return interleave == 0 ? box[0] : is_im2col() ? 1 : (box[0] - 1) / steps[0] + 1;
  }

  // In bits, or -1 outside.
  long tensor_place(Point point, int element) const {
    point[0] += element * (interleave != 0 ? steps[0] : 1);
    long place = 0;
    for (int axis = 0; axis < rank(); ++axis) {
      if (point[axis] < 0 || point[axis] >= long(sizes[axis])) return -1;
      place += point[axis] * (axis == 0 ? bits() : 8 * stride(axis));
    }
    return place;
  }

  int shared_place(int row, int element, int bit) const {
    const bool takes_bytes = is_padded() && mode == kStore;
    const int in_row =
        is_padded() ? element / 16 * 128 + element % 16 * (takes_bytes ? 8 : bits()) : element * bits();
    const int pitch =
        swizzle != 0 && interleave == 0 ? kSpans[swizzle] : row_elements() * (is_padded() ? 8 : bits()) / 8;
    const int plain = 8 * (shared_offset + row * pitch) + in_row + bit, line = plain / 1024;
    const char* order = kSwizzles[swizzle][line % kSwizzles[swizzle].size()];
    const int flip = swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B ? line % 2 * 64 : 0;
    return line * 1024 + (std::strchr(order, '0' + plain / 128 % 8) - order) * 128 + (plain % 128 ^ flip);
  }

  CUtensorMap encode(void* address) const {
    CUtensorMap map;
    cuuint64_t strides[4];
    for (int axis = 1; axis < rank(); ++axis) strides[axis - 1] = stride(axis);
    const auto slices = CUtensorMapInterleave(interleave);
    const auto pattern = CUtensorMapSwizzle(swizzle);
    const auto fill = CUtensorMapFloatOOBfill(fills_with_nan);
    const auto promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    if (mode == kWide) {
      OK(cuTensorMapEncodeIm2colWide(&map, type, rank(), nullptr, sizes.data(), strides, lower[0], upper[0],
                                     box[0], box[1], steps.data(), slices, CU_TENSOR_MAP_IM2COL_WIDE_MODE_W,
                                     pattern, promotion, fill));
    } else if (is_im2col()) {
      OK(cuTensorMapEncodeIm2col(&map, type, rank(), nullptr, sizes.data(), strides, lower.data(),
                                 upper.data(), box[0], box[1], steps.data(), slices, pattern, promotion,
                                 fill));
    } else {
      OK(cuTensorMapEncodeTiled(&map, type, rank(), nullptr, sizes.data(), strides, box.data(), steps.data(),
                                slices, pattern, promotion, fill));
    }
    OK(cuTensorMapReplaceAddress(&map, address));
    // CUTLASS and Triton clear this bit.
    reinterpret_cast<uint64_t*>(&map)[1] &= ~(1ULL << 21);
    return map;
  }
};

bool bit_at(const Bytes& bytes, long place) { return bytes.at(place / 8) >> place % 8 & 1; }
void set_bit(Bytes& bytes, long place, bool value) {
  bytes.at(place / 8) = (bytes[place / 8] & ~(1 << place % 8)) | value << place % 8;
}

template <class T>
void update(uint8_t* target, T (*change)(T, T), const uint8_t* operand) {
  T a, b;
  std::memcpy(&a, target, sizeof a), std::memcpy(&b, operand, sizeof b);
  a = change(a, b);
  std::memcpy(target, &a, sizeof a);
}

// To 11 significant bits, with ties to even.
float rounded_to_tf32(float, float value) {
  const int exponent = std::ilogb(value) - 10;
  return std::ldexp(std::nearbyint(std::ldexp(value, -exponent)), exponent);
}

// Returns the number of bytes in the box.
int model(const Case& c, Bytes& tensor, Bytes& shared) {
  const std::vector<Point> rows = c.rows();
  for (int cell = 0; cell < rows.size() * c.row_elements(); ++cell) {
    const int row = cell / c.row_elements(), element = cell % c.row_elements();
    const long place = c.tensor_place(rows[row], element);
    for (int bit = 0; bit < c.bits(); ++bit) {
      const int in_shared = c.shared_place(row, element, bit);
      if (c.mode < kStore)
        set_bit(shared, in_shared,
                place >= 0 ? bit_at(tensor, place + bit) : c.fills_with_nan && (0x7ff7 >> bit % 16 & 1));
      else if (c.mode < kAdd && place >= 0)
        set_bit(tensor, place + bit, bit_at(shared, in_shared));
    }
    if (place < 0) continue;
    uint8_t *in_tensor = &tensor[place / 8], *in_box = &shared[c.shared_place(row, element, 0) / 8];
    if (c.mode == kAdd) update<float>(in_tensor, [](float a, float b) { return a + b; }, in_box);
    if (c.mode == kMax)
      update<int64_t>(in_tensor, [](int64_t a, int64_t b) { return std::max(a, b); }, in_box);
    if (c.type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32) update<float>(in_box, rounded_to_tf32, in_tensor);
  }
  return rows.size() * c.row_elements() * c.bits() / 8;
}

// As floats, these are all of ordinary size.
Bytes random_bytes(size_t count, unsigned seed) {
  Bytes bytes(count);
  std::generate(bytes.begin(), bytes.end(), std::mt19937(seed));
  for (size_t index = 3; index < count; index += 4) bytes[index] = (bytes[index] & 0x83) | 0x3c;
  return bytes;
}

bool agrees(const Case& c, unsigned seed) {
  Bytes tensor = random_bytes(kTensorBytes, seed), shared = random_bytes(kSharedBytes, ~seed);
  uint8_t *device_tensor = upload(tensor), *image = upload(shared);
  CUtensorMap* built = nullptr;
  if (c.is_built_by_kernel) {
    OK(cudaMalloc(&built, sizeof *built));
    build_map<<<1, 32>>>(built, device_tensor);
  }
  const int bytes = model(c, tensor, shared);
  Request request{c.mode, c.rank(), {}, {}, c.shared_offset, c.mode < kStore ? unsigned(bytes) : 0};
  std::copy(c.start.begin(), c.start.end(), request.start);
  std::copy(c.offsets.begin(), c.offsets.end(), request.offsets);
  copy<<<1, 64>>>(built != nullptr ? CUtensorMap{} : c.encode(device_tensor), built, request,
                  reinterpret_cast<uint4*>(image));
  Bytes got = download(image, kSharedBytes);
  // What a load leaves in the padding is not defined.
  for (int byte = 0; c.is_padded() && byte < kSharedBytes; ++byte) {
    if (byte % 16 >= 2 * c.bits()) got[byte] = shared[byte];
  }
  return got == shared && download(device_tensor, kTensorBytes) == tensor;
}

std::vector<Case> all_cases() {
#define TYPE(name) CU_TENSOR_MAP_DATA_TYPE_##name
  std::vector<Case> cases{
      {kTile, TYPE(UINT8), {100}, {144}, {-16}},
      {kTile, TYPE(UINT32), {40, 9}, {20, 6}, {4, 1}},
      {kTile, TYPE(TFLOAT32), {13, 9}, {16, 4}, {0, 7}},
      {kTile, TYPE(INT64), {5, 7, 6}, {4, 5, 4}, {2, -1, 3}, 0, {1, 2, 3}},
      {kTile, TYPE(UINT16), {16, 3, 4, 5}, {8, 2, 3, 2}, {8, 2, -1, 3}},
      {kTile, TYPE(FLOAT32), {9, 3, 2, 4, 3}, {8, 2, 2, 3, 2}, {4, 1, 0, 1, 1}, 1, {1, 1, 1, 2, 1}},
      // Rows that are narrower than the swizzle.
      {kTile, TYPE(UINT8), {64, 12}, {48, 10}, {16, 1}, 3},
      {kTile, TYPE(16U4_ALIGN8B), {90, 5}, {64, 6}, {32, 0}, 1},
      {kTile, TYPE(16U4_ALIGN16B), {256, 5}, {128, 6}, {128, 0}, 3},
      {kTile, TYPE(16U6_ALIGN16B), {256, 5}, {128, 6}, {128, 0}, 3},
      {kStore, TYPE(16U6_ALIGN16B), {256, 5}, {128, 6}, {128, 0}, 3},
      {kGather, TYPE(FLOAT16), {40, 10}, {32, 1}, {16, 7, 0, 10, 3}, 2},
      {kStore, TYPE(UINT16), {21, 7, 3}, {16, 5, 2}, {8, 3, 1}, 1, {1, 2, 1}},
      {kAdd, TYPE(FLOAT32), {22, 6}, {16, 4}, {8, 3}, 2},
      {kMax, TYPE(INT64), {6, 6}, {4, 3}, {2, 1}},
      {kIm2col, TYPE(UINT8), {32, 9, 3}, {16, 20}, {16, 3, 1}, 0, {1, 2, 1}, {-1}, {-2}, {2}},
      {kIm2col,
       TYPE(FLOAT16),
       {24, 5, 4, 3},
       {16, 50},
       {16, 2, 1, 0},
       1,
       {1, 1, 1, 1},
       {-1, -1},
       {-1, -1},
       {2, 1}},
      {kIm2col,
       TYPE(FLOAT32),
       {4, 5, 4, 3, 2},
       {4, 30},
       {0, 1, 0, 0, 0},
       0,
       {1, 2, 2, 1, 1},
       {-1, 0, -1},
       {0, -1, 0},
       {1, 0, 2}},
      {kWide, TYPE(FLOAT16), {32, 6, 3, 4}, {32, 12}, {0, 1, 2, 0}, 2, {1, 2, 1, 1}, {-1}, {0}, {2, 1}},
      {kStoreIm2col, TYPE(UINT32), {8, 5, 4, 2}, {4, 30}, {4, 3, 2, 0}}};
  for (int swizzle = 1; swizzle < 7; ++swizzle) {
    for (const Mode mode : {kTile, kStore}) {
      cases.push_back(
          {mode, TYPE(BFLOAT16), {77, 20}, {unsigned(kSpans[swizzle] / 2), 19}, {24, 3}, swizzle});
      cases.back().fills_with_nan = swizzle % 2;
      cases.back().shared_offset = swizzle % 3 * 128;
    }
  }
  for (const int interleave : {1, 2}) {
    for (Case c : {Case{kTile, TYPE(FLOAT16), {7, 5, 3, 2}, {6, 3, 1, 2}, {3, 3, 1, 0}, 0, {2, 1, 1, 1}},
                   Case{kStore, TYPE(FLOAT16), {7, 3, 2}, {5, 1, 2}, {1, 2, 0}},
                   Case{kIm2col,
                        TYPE(FLOAT16),
                        {5, 4, 3, 2},
                        {8, 25},
                        {1, 0, 2, 0},
                        0,
                        {1, 1, 1, 1},
                        {-1, -1},
                        {-1, -1},
                        {1, 2}}}) {
      c.interleave = interleave, c.swizzle = interleave - 1;
      cases.push_back(c);
    }
  }
  cases.push_back({kTile, TYPE(FLOAT64), {6, 5}, {4, 7}, {4, 0}, 1, {1, 2}});
  cases.back().fills_with_nan = cases.back().is_built_by_kernel = true;
  return cases;
}

int main() {
  const std::vector<Case> cases = all_cases();
  for (size_t index = 0; index < cases.size(); ++index) {
    if (agrees(cases[index], index)) continue;
    std::printf("FAIL case %zu\n", index);
    return 1;
  }
  // PTX has no maximum of floats.
  const Case undefined{kMax, TYPE(FLOAT32), {4, 4}, {4, 4}, {}};
  uint4* memory = upload(std::vector<uint4>(kSharedBytes / 16));
  copy<<<1, 64>>>(undefined.encode(memory), nullptr, {kMax, 2}, memory);
  EXPECT(cudaDeviceSynchronize() != cudaSuccess);
  return pass();
}
