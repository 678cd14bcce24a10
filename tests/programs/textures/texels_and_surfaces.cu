// What each format's bits mean to textures, and the surface instructions.
#include <cstring>

#include "image.h"

// The result's bits are the same whatever type the instruction names.
__global__ void fetch(cudaTextureObject_t texture, uint4* results) {
  results[threadIdx.x] = tex1Dfetch<uint4>(texture, int(threadIdx.x) - 1);
}

__global__ void sample_rows(cudaTextureObject_t texture, int width, float shift, uint4* results) {
  results[threadIdx.x] = tex2D<uint4>(texture, threadIdx.x % width + shift, threadIdx.x / width + 0.5f);
}

uint32_t bits_of(float value) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

// For finite halves.
float half_value(uint32_t half) {
  const int exponent = half >> 10 & 31;
  return (half >> 15 ? -1 : 1) *
         std::ldexp(float(half & 1023) + (exponent ? 1024 : 0), std::max(exponent, 1) - 25);
}

struct Format {
  cudaChannelFormatKind kind;
  int bits;
  int channels;
  bool is_signed;
  bool is_fraction;

  cudaChannelFormatDesc description() const {
    return {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? width_of(3) : 0, kind};
  }
  int width_of(int channel) const { return bits == 10 && channel == 3 ? 2 : bits; }
  int bytes() const { return bits == 10 ? 4 : bits / 8 * channels; }

  uint32_t expected(const std::vector<uint8_t>& data, int texel, int channel) const {
    if (channel >= channels) return 0;
    const int width = width_of(channel);
    int64_t value = 0;
    for (int bit = 0, at = texel * bytes() * 8 + channel * bits; bit < width; ++bit, ++at)
      value |= int64_t(data[at / 8] >> at % 8 & 1) << bit;
    if (kind == cudaChannelFormatKindFloat) return bits == 16 ? bits_of(half_value(value)) : value;
    if (is_signed && value >> (width - 1)) value -= int64_t{1} << width;
    if (!is_fraction) return value;
    return bits_of(std::max(float(value) / float((1 << (width - is_signed)) - 1), -1.0f));
  }
};

constexpr int kWidth = 51, kRows = 5, kTexels = kWidth * kRows;
uint4* results = nullptr;

void check_format(const Format& format) {
  auto data = numbers<uint8_t>(kTexels * format.bytes(), 256, format.bits + format.channels);
  std::fill_n(data.begin(), format.bytes(), 0x80);
  if (format.kind == cudaChannelFormatKindFloat && format.bits == 16) {
    for (size_t high = 1; high < data.size(); high += 2) data[high] &= 0xfb;
  }
  const auto matches = [&](const uint4& got, int texel) {
    return got.x == format.expected(data, texel, 0) && got.y == format.expected(data, texel, 1) &&
           got.z == format.expected(data, texel, 2) && got.w == format.expected(data, texel, 3);
  };
  cudaTextureDesc sampling{};
  sampling.readMode =
      format.is_fraction && format.bits != 10 ? cudaReadModeNormalizedFloat : cudaReadModeElementType;

  const cudaArray_t array = make_array(data, format.description(), {kWidth, kRows});
  sample_rows<<<1, kTexels>>>(make_texture(resource_of(array), sampling), kWidth, 0.5f, results);
  auto got = download(results, kTexels);
  for (int texel = 0; texel < kTexels; ++texel) EXPECT(matches(got[texel], texel));
  if (format.kind > cudaChannelFormatKindFloat) return;

  cudaResourceDesc linear{cudaResourceTypeLinear};
  linear.res.linear = {upload(data), format.description(), data.size()};
  fetch<<<1, kTexels + 2>>>(make_texture(linear, sampling), results);
  got = download(results, kTexels + 2);
  for (int texel = 0; texel < kTexels; ++texel) EXPECT(matches(got[texel + 1], texel));
  for (const uint4& outside : {got.front(), got.back()})
    EXPECT((outside.x | outside.y | outside.z | outside.w) == 0);
}

void check_formats() {
  for (const int channels : {1, 2, 4}) {
    for (const int bits : {8, 16, 32}) {
      for (const bool is_signed : {false, true}) {
        const auto kind = is_signed ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned;
        check_format({kind, bits, channels, is_signed, false});
        if (bits == 32) continue;
        check_format({kind, bits, channels, is_signed, true});
        const int normalized =
            cudaChannelFormatKindUnsignedNormalized8X1 + 6 * is_signed + 3 * (bits / 16) + channels / 2;
        check_format({cudaChannelFormatKind(normalized), bits, channels, is_signed, true});
      }
      if (bits > 8) check_format({cudaChannelFormatKindFloat, bits, channels});
    }
  }
  check_format({cudaChannelFormatKindUnsignedNormalized1010102, 10, 4, false, true});
}

// sRGB is undone before filtering, and not for alpha. The last sample is half border.
void check_srgb() {
  const auto data = numbers<uint8_t>(4 * kTexels, 256);
  cudaTextureDesc sampling{
      {cudaAddressModeBorder}, cudaFilterModeLinear, cudaReadModeNormalizedFloat, 1, {0.25f, 0.5f, 0.75f, 1}};
  const cudaArray_t array = make_array(data, cudaCreateChannelDesc<uchar4>(), {kTexels, 1});
  sample_rows<<<1, kTexels>>>(make_texture(resource_of(array), sampling), kTexels, 1, results);
  const auto got = download(reinterpret_cast<float*>(results), 4 * kTexels);
  const auto linear = [&](size_t index) -> double {
    if (index >= data.size()) return sampling.borderColor[index % 4];
    const double value = data[index] / 255.0;
    return index % 4 == 3 ? value : value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
  };
  for (size_t index = 0; index < got.size(); ++index)
    EXPECT(close_to(got[index], (linear(index) + linear(index + 4)) / 2, 2e-6));
}

#define QUERY(instruction, handle) asm(instruction ".b32 %0, [%1];" : "=r"(*answers++) : "l"(handle))

__global__ void ask(cudaTextureObject_t texture, cudaSurfaceObject_t surface, uint32_t* answers) {
  QUERY("txq.width", texture);
  QUERY("txq.height", texture);
  QUERY("txq.array_size", texture);
  QUERY("txq.num_mipmap_levels", texture);
  QUERY("txq.normalized_coords", texture);
  QUERY("txq.filter_mode", texture);
  QUERY("txq.addr_mode_1", texture);
  QUERY("suq.width", surface);
  QUERY("suq.array_size", surface);
  asm("txq.level.width.b32 %0, [%1], 1;" : "=r"(*answers++) : "l"(texture));
  asm("{ .reg .pred p; istypep.surfref p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(*answers++) : "l"(texture));
  asm("{ .reg .pred p; istypep.surfref p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(*answers++) : "l"(surface));
  asm("{ .reg .pred p; tex.level.a2d.v2.f16x2.s32 {%0, %1}|p, [%3, {2, 1, 0, 0}], 1, {1, 1}; selp.u32 %2, 1, "
      "0, p; }"
      : "=r"(answers[0]), "=r"(answers[1]), "=r"(answers[2])
      : "l"(texture));
}

// Each form reads the texel at x = 1, y = 1 in the last layer of level 0 or of level 1.
__global__ void read_halves(cudaTextureObject_t texture, uint32_t* answers) {
#define READ(instruction, operands)                                            \
  asm("{ .reg .b32 unused; " instruction " {%0, unused}, [%1, " operands "; }" \
      : "=r"(*answers++)                                                       \
      : "l"(texture))
  READ("tex.a2d.v2.f16x2.s32", "{2, 1, 1, 0}]");
  READ("tex.a2d.v2.f16x2.f32", "{2, 0.25, 0.375, 0.0}]");
  READ("tex.level.a2d.v2.f16x2.f32", "{2, 0.5, 0.75, 0.0}], 1.0");
  READ("tex.grad.a2d.v2.f16x2.f32", "{2, 0.5, 0.75, 0.0}], {0.0, 0.0}, {0.0, 0.5}");
  asm("{ .reg .b16 h<4>; tex.level.a2d.v4.f16.s32 {h0, h1, h2, h3}, [%1, {2, 1, 1, 0}], 1; mov.b32 %0, {h0, "
      "h1}; }"
      : "=r"(*answers)
      : "l"(texture));
}

cudaSurfaceObject_t make_surface(cudaArray_t array) {
  const cudaResourceDesc resource = resource_of(array);
  cudaSurfaceObject_t surface = 0;
  OK(cudaCreateSurfaceObject(&surface, &resource));
  return surface;
}

void check_queries() {
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float2>();
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, {6, 4, 3}, 2, cudaArrayLayered));
  cudaArray_t level = nullptr;
  OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 1));
  std::vector<float2> texels(3 * 2 * 3);
  texels.back() = {1.5f, -2};
  texels[16] = {1, 2};
  fill_array(level, texels, {3, 2, 3});
  cudaTextureDesc sampling{{cudaAddressModeWrap, cudaAddressModeBorder}, cudaFilterModeLinear};
  sampling.normalizedCoords = 1;
  sampling.maxMipmapLevelClamp = 1;
  auto* answers = reinterpret_cast<uint32_t*>(results);
  ask<<<1, 1>>>(make_texture(resource, sampling), make_surface(level), answers);
  EXPECT(download(answers, 15) ==
         std::vector<uint32_t>({6, 4, 3, 2, 1, 1, 4, 3, 3, 3, 0, 1, 0xc0003e00, 0, 1}));

  OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 0));
  texels.assign(6 * 4 * 3, {});
  texels[55] = {2, 1};
  fill_array(level, texels, {6, 4, 3});
  read_halves<<<1, 1>>>(make_texture(resource, sampling), answers);
  EXPECT(download(answers, 5) ==
         std::vector<uint32_t>({0x3c004000, 0x3c004000, 0x40003c00, 0x40003c00, 0x40003c00}));
}

template <class T>
std::vector<T> contents_of(cudaArray_t array, size_t row_length, cudaExtent size) {
  std::vector<T> texels(row_length * size.height * size.depth);
  cudaMemcpy3DParms copy{array};
  copy.dstPtr = {texels.data(), row_length * sizeof(T), size.width, size.height};
  copy.extent = size;
  copy.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3D(&copy));
  return texels;
}

// The block reaches one step beyond each side.
__global__ void use_volume(cudaSurfaceObject_t from, cudaSurfaceObject_t to, float2* read) {
  const int x = int(threadIdx.x) - 1, y = int(threadIdx.y) - 1, z = int(threadIdx.z) - 1;
  const float zeroed = surf3Dread<float>(from, 4 * x, y, z, cudaBoundaryModeZero);
  read[(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = {
      zeroed, surf3Dread<float>(from, 4 * x, y, z, cudaBoundaryModeClamp)};
  surf2DLayeredwrite(zeroed + 1, to, 4 * x, y, z, cudaBoundaryModeZero);
}

void check_boundaries() {
  const Image image({5, 3, 2});
  const cudaArray_t layers = image.to_array(cudaArraySurfaceLoadStore | cudaArrayLayered);
  auto* read = reinterpret_cast<float2*>(results);
  use_volume<<<1, dim3(7, 5, 4)>>>(make_surface(image.to_array(cudaArraySurfaceLoadStore)),
                                   make_surface(layers), read);
  const auto got = download(read, 7 * 5 * 4);
  const cudaTextureDesc border{{cudaAddressModeBorder, cudaAddressModeBorder, cudaAddressModeBorder}};
  for (int i = 0; i < int(got.size()); ++i) {
    const int index[] = {i % 7 - 1, i / 7 % 5 - 1, i / 35 - 1};
    EXPECT(got[i].x == image.addressed(border, 3, index) && got[i].y == image.addressed({}, 3, index));
  }
  const auto written = contents_of<float>(layers, 5, image.extent);
  for (size_t i = 0; i < written.size(); ++i) EXPECT(written[i] == image.texels[i] + 1);
}

__global__ void write_formats(cudaSurfaceObject_t bytes, cudaSurfaceObject_t fractions,
                              cudaSurfaceObject_t words) {
  const int thread = threadIdx.x;
  asm volatile("sured.b.add.1d.u32.trap [%0, {0}], %1;" ::"l"(words), "r"(thread));
  asm volatile("sured.p.min.1d.b32.trap [%0, {1}], %1;" ::"l"(words), "r"(thread - 9));
  asm volatile("sured.b.max.1d.u32.clamp [%0, {400}], %1;" ::"l"(words), "r"(thread - 1));
  asm volatile("sured.b.or.1d.b32.zero [%0, {%1}], %2;" ::"l"(words), "r"(8 + 400 * (thread % 2)),
               "r"(1 << thread));
  asm volatile("sured.p.max.1d.b64.trap [%0, {2}], %1;" ::"l"(words), "l"((thread - 9LL) * (1LL << 32)));
  if (thread != 0) return;
  surf2Dwrite(surf2Dread<uchar4>(bytes, 0, 0), bytes, 0, 1);
  surf2Dwrite(uint8_t{77}, bytes, 99, -5, cudaBoundaryModeClamp);
  asm volatile("sust.p.2d.b32.trap [%0, {4, 1}], {300};" ::"l"(bytes));
  asm volatile(
      "sust.p.1d.v4.b32.trap [%0, {1}], {0f3f000000, 0fc0000000, 0f3e800000, 0f40000000};" ::"l"(fractions));
}

void check_writes() {
  const cudaArray_t bytes = make_array<uint8_t>(
      {1, 2, 3, 4, 5, 0, 0, 0, 0, 0}, cudaCreateChannelDesc<uint8_t>(), {5, 2}, cudaArraySurfaceLoadStore);
  const cudaArray_t fractions =
      make_array(std::vector<int16_t>(8), cudaCreateChannelDesc<cudaChannelFormatKindSignedNormalized16X4>(),
                 {2}, cudaArraySurfaceLoadStore);
  const cudaArray_t words =
      make_array(std::vector<int>(8), cudaCreateChannelDesc<int>(), {8}, cudaArraySurfaceLoadStore);
  write_formats<<<1, 32>>>(make_surface(bytes), make_surface(fractions), make_surface(words));
  EXPECT(contents_of<uint8_t>(bytes, 5, {5, 2, 1}) ==
         std::vector<uint8_t>({1, 2, 3, 4, 77, 1, 2, 3, 4, 255}));
  EXPECT(contents_of<int16_t>(fractions, 8, {2, 1, 1}) ==
         std::vector<int16_t>({0, 0, 0, 0, 16384, -32767, 8192, 32767}));
  EXPECT(contents_of<int>(words, 8, {8, 1, 1}) == std::vector<int>({496, -9, 0x55555555, 0, 0, 22, 0, -1}));

  // The default mode fails the kernel, here because the second row is missing.
  write_formats<<<1, 32>>>(make_surface(words), make_surface(fractions), make_surface(words));
  EXPECT(cudaDeviceSynchronize() != cudaSuccess);
}

int main() {
  results = upload(std::vector<uint4>(kTexels + 2));
  check_formats();
  check_srgb();
  check_queries();
  check_boundaries();
  check_writes();
  return pass();
}
