#include "libraries/cudnn/correlation.h"
#include "libraries/cudnn/walk.cuh"
#include "libraries/dense/fragments.cuh"

namespace transom::cudnn {

using dense::Quad;

template <class S>
TRANSOM_DEVICE void finish(const Correlation<S>& c, S sum, int in_result, int in_first, int in_second) {
  sum *= c.alpha;
  if (c.addends[0]) sum += c.factors[0] * get<S>(c.addends[0], in_first);
  if (c.addends[1]) sum += c.factors[1] * get<S>(c.addends[1], in_second);
  put(c.result, in_result, c.has_relu && sum < 0 ? 0 : sum);
}

template <class S>
TRANSOM_DEVICE void CorrelateDirectly<S>::run() const {
  const Team team(all);
  S sum = 0;
  team.for_each_point([&](Spot spot, uint32_t) {
    spot = spot + this->origin;
    const auto is_inside = [&](int axis) {
      return static_cast<uint32_t>(spot[kCoordinates + axis]) < this->limits[axis];
    };
    if (is_inside(0) && is_inside(1) && is_inside(2))
      sum += get<S>(this->image, spot[kImage]) * get<S>(this->filter, spot[kFilter]);
  });
  sum = team.reduce(sum);
  const Spot spot = team.start + this->origin;
  if (team.leads()) finish(*this, sum, spot[kResult], spot[kAddends], spot[kAddends + 1]);
}

// An operand's offset, and three coordinates. Those of what does not exist are beyond every limit, even when
// two are added.
using Entry = Quad;
inline constexpr uint32_t kAbsent = 1U << 30;

TRANSOM_DEVICE inline Entry entry_of(Spot spot, bool is_image, bool exists) {
  const auto coordinate = [&](int axis) {
    return is_image ? static_cast<uint32_t>(spot[kCoordinates + axis]) : 0;
  };
  return {static_cast<uint32_t>(is_image ? spot[kImage] : spot[kFilter]), exists ? coordinate(0) : kAbsent,
          coordinate(1), coordinate(2)};
}

constexpr int kWords = kSlabBytes / 4, kPitch = kWords + 4, kQuadsInLine = kSlabBytes / sizeof(Quad);

// kLines of an operand by a slab of k, on their way from global to shared memory.
template <class T, int kLines, bool kIsImage>
class Gatherer {
 public:
  TRANSOM_DEVICE Gatherer(const Data& data, Gathering how, const Walk<kOperands>& lines, uint32_t first,
                          Spot start)
      : data_(static_cast<const T*>(data.start)), how_(how) {
#pragma unroll
    for (int index = 0; index < kQuads; ++index) {
      const uint32_t number = first + line(index);
      lines_[index] = entry_of(start + lines.at(number), kIsImage, number < lines.size);
    }
  }

  TRANSOM_DEVICE void fetch(const Entry* steps, const uint32_t (&limits)[3]) {
#pragma unroll
    for (int index = 0; index < kQuads; ++index) {
      const auto read = [&]<class Value>(int step, Value zero) {
        const Entry sum = lines_[index] + steps[run(index) * kRun + step];
        const bool is_inside =
            kIsImage ? sum.y < limits[0] && sum.z < limits[1] && sum.w < limits[2] : sum.y == 0;
        return is_inside ? *reinterpret_cast<const Value*>(data_ + sum.x) : zero;
      };
      if (how_.has_whole_runs) {
        quads_[index] = read(0, Quad{});
        continue;
      }
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        quads_[index][word] =
            kRun == 4 ? read(word, 0U) : read(2 * word, uint16_t{}) | read(2 * word + 1, uint16_t{}) << 16;
      }
    }
  }

  TRANSOM_DEVICE void put(uint32_t* shared) const {
#pragma unroll
    for (int index = 0; index < kQuads; ++index)
      *reinterpret_cast<Quad*>(shared + line(index) * kPitch + 4 * run(index)) = quads_[index];
  }

 private:
  static constexpr int kRun = sizeof(Quad) / sizeof(T), kQuads = kLines * kQuadsInLine / kBlockSize;

  TRANSOM_DEVICE int line(int index) const {
    return how_.is_across_lines ? threadIdx.x % kLines : (index * kBlockSize + threadIdx.x) / kQuadsInLine;
  }
  TRANSOM_DEVICE int run(int index) const {
    return how_.is_across_lines ? (index * kBlockSize + threadIdx.x) / kLines : threadIdx.x % kQuadsInLine;
  }

  const T* const data_;
  const Gathering how_;
  Entry lines_[kQuads];
  Quad quads_[kQuads];
};

// A warp has 32 lines by 32 outputs, as mma lays them out: sums[i][j] has 16 lines by 8 outputs.
template <class T, bool kOnMatrixUnits>
TRANSOM_DEVICE void add_slab(float (&sums)[2][4][4], const uint32_t* lines, const uint32_t* outputs) {
  if constexpr (kOnMatrixUnits) {
    const int own = dense::lane_offset<uint32_t>(kPitch);
#pragma unroll
    for (int word = 0; word < kWords; word += 8) {
      const auto fragment = [&](const uint32_t* slab, int half) {
        return dense::load_fragment(slab + own + 16 * half * kPitch + word, kPitch);
      };
      const dense::Fragment<uint32_t> left[] = {fragment(lines, 0), fragment(lines, 1)},
                                      right[] = {fragment(outputs, 0), fragment(outputs, 1)};
#pragma unroll
      for (int tile = 0; tile < 4; ++tile) {
        const int i = tile / 2, j = tile % 2;
        dense::multiply_fragments<T>(sums[i][2 * j], left[i], right[j].x, right[j].z);
        dense::multiply_fragments<T>(sums[i][2 * j + 1], left[i], right[j].y, right[j].w);
      }
    }
  } else {
    using Floats = float __attribute__((ext_vector_type(4)));
    for (int word = 0; word < kWords; word += 4) {
      const auto floats = [&](const uint32_t* slab, int line) {
        return *reinterpret_cast<const Floats*>(slab + line * kPitch + word);
      };
#pragma unroll
      for (int index = 0; index < 32; ++index) {
        const int i = index / 16, j = index / 4 % 4, element = index % 4;
        const Floats a = floats(lines, 16 * i + threadIdx.x % 32 / 4 + element / 2 * 8),
                     b = floats(outputs, 8 * j + threadIdx.x % 4 * 2 + element % 2);
#pragma unroll
        for (int step = 0; step < 4; ++step) sums[i][j][element] += a[step] * b[step];
      }
    }
  }
}

template <class T, bool kOnMatrixUnits>
TRANSOM_DEVICE void CorrelateInTiles<T, kOnMatrixUnits>::run() const {
  constexpr int kSteps = kSlabBytes / sizeof(T), kHalf = kTileOutputs / 2, kSumsPitch = kHalf + 1;
  static_assert((kTileLines + kTileOutputs) * kPitch <= kTileLines * kSumsPitch);
  TRANSOM_SHARED Quad shared[kTileLines * kSumsPitch / 4];
  TRANSOM_SHARED Entry steps[2][kSteps], places[kTileLines + kTileOutputs];
  auto* const shared_image = reinterpret_cast<uint32_t*>(shared);
  auto* const shared_filter = shared_image + kTileLines * kPitch;

  const uint32_t across = (outputs.size + kTileOutputs - 1) / kTileOutputs,
                 down = (lines.size + kTileLines - 1) / kTileLines;
  const uint32_t first_output = blockIdx.x % across * kTileOutputs,
                 first_line = blockIdx.x / across % down * kTileLines;
  const Spot start = origin + groups.at(blockIdx.x / across / down);
  const uint32_t first_step = blockIdx.y * depth_per_part;
  const uint32_t end = depth.size - first_step < depth_per_part ? depth.size : first_step + depth_per_part;
  const auto list_steps = [&](uint32_t first) {
    const uint32_t step = first + threadIdx.x % kSteps, operand = threadIdx.x / kSteps;
    if (operand < 2)
      steps[operand][threadIdx.x % kSteps] = entry_of(depth.at(step), operand == 0, step < end);
  };
  list_steps(first_step);
  if (threadIdx.x < kTileLines + kTileOutputs) {
    const bool is_line = threadIdx.x < kTileLines;
    const uint32_t number = is_line ? first_line + threadIdx.x : first_output + threadIdx.x - kTileLines;
    const Spot spot = is_line ? start + lines.at(number) : outputs.at(number);
    places[threadIdx.x] = {uint32_t(spot[kResult]), uint32_t(spot[kAddends]), uint32_t(spot[kAddends + 1]),
                           number >= (is_line ? lines.size : outputs.size)};
  }
  Gatherer<T, kTileLines, true> from_image(image, of_image, lines, first_line, start);
  Gatherer<T, kTileOutputs, false> from_filter(filter, of_filter, outputs, first_output, start);
  __syncthreads();

  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  float sums[2][4][4] = {};
  from_image.fetch(steps[0], limits);
  from_filter.fetch(steps[1], limits);
  for (uint32_t step = first_step; step < end; step += kSteps) {
    __syncthreads();
    from_image.put(shared_image);
    from_filter.put(shared_filter);
    list_steps(step + kSteps);
    __syncthreads();
    from_image.fetch(steps[0], limits);
    from_filter.fetch(steps[1], limits);
    add_slab<T, kOnMatrixUnits>(sums, shared_image + warp % 4 * 32 * kPitch,
                                shared_filter + warp / 4 * 32 * kPitch);
  }

  // The sums go through shared memory, so that neighbouring threads write neighbours in any layout.
  auto* const staged = reinterpret_cast<float*>(shared);
  for (int half = 0; half < 2; ++half) {
    __syncthreads();
    if (warp / 4 == half) {
#pragma unroll
      for (int index = 0; index < 32; ++index) {
        const int i = index / 16, j = index / 4 % 4, element = index % 4;
        staged[(warp % 4 * 32 + 16 * i + lane / 4 + element / 2 * 8) * kSumsPitch + 8 * j + lane % 4 * 2 +
               element % 2] = sums[i][j][element];
      }
    }
    __syncthreads();
    for (int index = threadIdx.x; index < kTileLines * kHalf; index += kBlockSize) {
      const int line = stores_along_lines ? index % kTileLines : index / kHalf;
      const int output = stores_along_lines ? index / kTileLines : index % kHalf;
      const Entry place = places[line] + places[kTileLines + half * kHalf + output];
      if (place.w == 0)
        finish(*this, staged[line * kSumsPitch + output], place.x + blockIdx.y * part_stride, place.y,
               place.z);
    }
  }
}

}  // namespace transom::cudnn

using namespace transom::cudnn;
TRANSOM_KERNEL_IN_TWO_TYPES(CorrelateDirectly);
TRANSOM_KERNEL(CorrelateInTiles<Half, true>);
TRANSOM_KERNEL(CorrelateInTiles<Bfloat16, true>);
TRANSOM_KERNEL(CorrelateInTiles<float, true>);
TRANSOM_KERNEL(CorrelateInTiles<float, false>);
