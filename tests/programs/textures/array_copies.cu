// The runtime's arrays, copies and descriptions, and its errors. The static runtime, which is NVIDIA's, runs
// the same checks.
#include <cstring>

#include "image.h"

#define FAILS_WITH(call, code)                                                                      \
  do {                                                                                              \
    if (const int status = (call); status != (code)) {                                              \
      std::printf("FAIL %s:%d: %s returned %d, not %d\n", __FILE__, __LINE__, #call, status, code); \
      ++failures;                                                                                   \
    }                                                                                               \
  } while (0)

int failures = 0;
using Shorts = std::vector<uint16_t>;
const cudaChannelFormatDesc kShort = cudaCreateChannelDesc<uint16_t>();
const cudaChannelFormatDesc kFloat = cudaCreateChannelDesc<float>();
constexpr auto kUp = cudaMemcpyHostToDevice, kDown = cudaMemcpyDeviceToHost,
               kAcross = cudaMemcpyDeviceToDevice;

cudaArray_t zeros(size_t width, size_t height) {
  return make_array(Shorts(width * height), kShort, {width, height});
}

Shorts rows_of(cudaArray_t array, size_t width, size_t height) {
  Shorts texels(width * height);
  OK(cudaMemcpy2DFromArray(texels.data(), 2 * width, array, 0, 0, 2 * width, height, kDown));
  return texels;
}

void check_rectangles(cudaStream_t stream) {
  const Shorts source{1, 2, 3, 4, 5, 6};
  const cudaArray_t first = zeros(4, 3), second = zeros(3, 2);
  OK(cudaMemcpy2DToArray(first, 2, 1, source.data(), 6, 4, 2, kUp));
  OK(cudaMemcpy2DToArrayAsync(first, 6, 0, upload(source), 4, 2, 3, cudaMemcpyDefault, stream));
  EXPECT(rows_of(first, 4, 3) == Shorts({0, 0, 0, 1, 0, 1, 2, 3, 0, 4, 5, 5}));
  OK(cudaMemcpy2DArrayToArray(second, 2, 0, first, 4, 1, 4, 2, kAcross));
  Shorts got(6, 9);
  OK(cudaMemcpy2DFromArrayAsync(got.data(), 6, second, 2, 0, 4, 2, kDown, stream));
  OK(cudaStreamSynchronize(stream));
  EXPECT(got == Shorts({2, 3, 9, 5, 5, 9}));

  FAILS_WITH(cudaMemcpy2DToArray(first, 6, 0, source.data(), 6, 4, 1, kUp), cudaErrorInvalidValue);
  FAILS_WITH(cudaMemcpy2DToArray(first, 0, 2, source.data(), 6, 4, 2, kUp), cudaErrorInvalidValue);
  FAILS_WITH(cudaMemcpy2DToArray(first, 0, 0, source.data(), 2, 4, 2, kUp), cudaErrorInvalidPitchValue);
  FAILS_WITH(cudaMemcpy2DToArray(first, 0, 0, source.data(), 4, 4, 2, kDown),
             cudaErrorInvalidMemcpyDirection);
  FAILS_WITH(cudaMemcpy2DFromArray(got.data(), 4, first, 0, 0, 4, 2, kUp), cudaErrorInvalidMemcpyDirection);
  FAILS_WITH(cudaMemcpy2DArrayToArray(second, 0, 0, first, 0, 0, 2, 1, kUp), cudaErrorInvalidMemcpyDirection);
}

void check_runs(cudaStream_t stream) {
  const Shorts source{1, 2, 3, 4, 5, 6, 7, 8, 9};
  const cudaArray_t first = zeros(3, 5), second = zeros(4, 2);
  OK(cudaMemcpyToArray(first, 2, 0, source.data(), 18, kUp));
  OK(cudaMemcpyToArrayAsync(first, 4, 3, upload(source), 6, kAcross, stream));
  EXPECT(rows_of(first, 3, 5) == Shorts({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 0}));
  OK(cudaMemcpyArrayToArray(second, 2, 0, first, 4, 0, 12, kAcross));
  EXPECT(rows_of(second, 4, 2) == Shorts({0, 2, 3, 4, 5, 6, 7, 0}));
  Shorts got(7);
  OK(cudaMemcpyFromArray(got.data(), first, 4, 1, 10, kDown));
  OK(cudaMemcpyFromArrayAsync(&got[5], second, 6, 0, 4, kDown, stream));
  OK(cudaStreamSynchronize(stream));
  EXPECT(got == Shorts({5, 6, 7, 8, 9, 4, 5}));
  FAILS_WITH(cudaMemcpyToArray(second, 0, 0, source.data(), 18, kUp), cudaErrorInvalidValue);
  FAILS_WITH(cudaMemcpyFromArray(got.data(), second, 0, 0, 2, kUp), cudaErrorInvalidMemcpyDirection);
}

// Positions and widths count elements wherever an array takes part.
void check_boxes(cudaStream_t stream) {
  const Shorts source = numbers<uint16_t>(4 * 3 * 2, 60000);
  const cudaArray_t volume = make_array(source, kShort, {4, 3, 2}), flat = zeros(3, 2);
  cudaMemcpy3DParms copy{volume, {2, 1, 1}};
  copy.dstArray = flat;
  copy.dstPos = {1, 0, 0};
  copy.extent = {2, 2, 1};
  copy.kind = kAcross;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
  cudaMemcpy3DParms told{};
  OK(cudaGraphMemcpyNodeGetParams(node, &told));
  EXPECT(told.srcArray == volume && told.dstArray == flat && told.srcPtr.ptr == nullptr &&
         told.kind == kAcross);
  EXPECT(told.srcPos.x == 2 && told.srcPos.z == 1 && told.dstPos.x == 1 && told.extent.width == 2);
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, stream));
  EXPECT(rows_of(flat, 3, 2) == Shorts({0, source[18], source[19], 0, source[22], source[23]}));

  uint16_t* gathered = upload(Shorts(6));
  cudaMemcpy3DBatchOp operation{{cudaMemcpyOperandTypeArray},
                                {cudaMemcpyOperandTypePointer},
                                {2, 1, 2},
                                cudaMemcpySrcAccessOrderStream};
  operation.src.op.array = {volume, {1, 2, 0}};
  operation.dst.op.ptr = {gathered, 3};
  OK(cudaMemcpy3DBatchAsync(1, &operation, 0, stream));
  EXPECT(download(gathered, 6) == Shorts({source[9], source[10], 0, source[21], source[22], 0}));

  cudaMemcpy3DPeerParms peer{volume};
  peer.dstArray = flat;
  peer.extent = {3, 1, 1};
  OK(cudaMemcpy3DPeer(&peer));
  EXPECT(rows_of(flat, 3, 1) == Shorts(source.begin(), source.begin() + 3));

  copy.srcPos.z = 2;
  FAILS_WITH(cudaMemcpy3D(&copy), cudaErrorInvalidValue);
  copy.srcPos.z = 0;
  copy.dstArray = Image({4, 4}).to_array();
  FAILS_WITH(cudaMemcpy3D(&copy), cudaErrorInvalidValue);
  copy.dstArray = flat;
  copy.srcPtr = {gathered, 12, 6, 1};
  FAILS_WITH(cudaMemcpy3D(&copy), cudaErrorInvalidValue);
}

bool operator==(const cudaChannelFormatDesc& a, const cudaChannelFormatDesc& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

void check_arrays() {
  cudaArray_t array = nullptr, part = nullptr;
  cudaChannelFormatDesc channels{};
  cudaExtent extent{};
  unsigned flags = 0;
  const cudaChannelFormatDesc halves = cudaCreateChannelDescHalf2();
  OK(cudaMallocArray(&array, &halves, 7, 0, cudaArraySurfaceLoadStore));
  OK(cudaArrayGetInfo(&channels, &extent, &flags, array));
  EXPECT(channels == halves && extent.width == 7 && extent.height == 0 && extent.depth == 0 &&
         flags == cudaArraySurfaceLoadStore);
  cudaArrayMemoryRequirements needs{};
  FAILS_WITH(cudaArrayGetMemoryRequirements(&needs, array, 0), cudaErrorInvalidValue);
  FAILS_WITH(cudaArrayGetPlane(&part, array, 0), cudaErrorInvalidValue);
  OK(cudaFreeArray(array));
  OK(cudaFreeArray(nullptr));
  FAILS_WITH(cudaGetChannelDesc(&channels, array), cudaErrorInvalidResourceHandle);

  OK(cudaMallocArray(&array, &kFloat, 100, 100, cudaArrayDeferredMapping));
  OK(cudaArrayGetMemoryRequirements(&needs, array, 0));
  EXPECT(needs.size >= 40000 && needs.alignment != 0);

  const cudaChannelFormatDesc video = cudaCreateChannelDescNV12();
  OK(cudaMallocArray(&array, &video, 8, 4));
  OK(cudaArrayGetPlane(&part, array, 1));
  OK(cudaGetChannelDesc(&channels, part));
  EXPECT(channels == cudaCreateChannelDesc<uchar2>());

  cudaMipmappedArray_t pyramid = nullptr;
  OK(cudaMallocMipmappedArray(&pyramid, &kFloat, {9, 2, 0}, 99, cudaArrayDeferredMapping));
  OK(cudaMipmappedArrayGetMemoryRequirements(&needs, pyramid, 0));
  EXPECT(needs.size >= 4 * (18 + 4 + 2 + 1));
  OK(cudaGetMipmappedArrayLevel(&part, pyramid, 3));
  OK(cudaArrayGetInfo(nullptr, &extent, nullptr, part));
  EXPECT(extent.width == 1 && extent.height == 1 && extent.depth == 0);
  FAILS_WITH(cudaGetMipmappedArrayLevel(&part, pyramid, 4), cudaErrorInvalidValue);
  FAILS_WITH(cudaGetMipmappedArrayLevel(&part, nullptr, 0), cudaErrorInvalidResourceHandle);
  OK(cudaFreeMipmappedArray(pyramid));
  OK(cudaFreeMipmappedArray(nullptr));

  for (const cudaChannelFormatDesc& bad : {cudaChannelFormatDesc{32, 32, 32, 0, cudaChannelFormatKindFloat},
                                           {8, 16, 0, 0, cudaChannelFormatKindSigned},
                                           {8, 0, 0, 0, cudaChannelFormatKindFloat},
                                           {0, 0, 0, 0, cudaChannelFormatKindNone}}) {
    FAILS_WITH(cudaMallocArray(&array, &bad, 4, 4), cudaErrorInvalidChannelDescriptor);
  }
  FAILS_WITH(cudaMallocArray(&array, &kFloat, 0, 4), cudaErrorInvalidValue);
  FAILS_WITH(cudaMallocArray(&array, &kFloat, 1 << 20, 4), cudaErrorInvalidValue);
  FAILS_WITH(cudaMalloc3DArray(&array, &kFloat, {4, 0, 4}), cudaErrorInvalidValue);
  FAILS_WITH(cudaMalloc3DArray(&array, &kFloat, {4, 4, 5}, cudaArrayCubemap), cudaErrorInvalidValue);
  FAILS_WITH(cudaMalloc3DArray(&array, &kFloat, {16384, 16384, 16384}), cudaErrorMemoryAllocation);
  size_t widest = 0;
  OK(cudaDeviceGetTexture1DLinearMaxWidth(&widest, &kFloat, 0));
  EXPECT(widest == 1 << 28);
  FAILS_WITH(cudaDeviceGetTexture1DLinearMaxWidth(&widest, &kFloat, 99), cudaErrorInvalidDevice);
}

void check_objects() {
  const cudaResourceDesc shorts = resource_of(zeros(4, 4)), floats = resource_of(Image({4, 4}).to_array());
  const cudaTextureDesc sampling{{cudaAddressModeMirror, cudaAddressModeBorder},
                                 cudaFilterModeLinear,
                                 cudaReadModeNormalizedFloat,
                                 1,
                                 {1, 2, 3, 4},
                                 1,
                                 4,
                                 cudaFilterModeLinear,
                                 0.5f,
                                 1,
                                 2,
                                 1};
  const cudaResourceViewDesc view{cudaResViewFormatUnsignedChar2, 4, 4};
  cudaTextureObject_t texture = make_texture(shorts, sampling, &view);
  cudaResourceDesc resource{};
  cudaTextureDesc told{};
  cudaResourceViewDesc told_view{};
  OK(cudaGetTextureObjectResourceDesc(&resource, texture));
  OK(cudaGetTextureObjectTextureDesc(&told, texture));
  OK(cudaGetTextureObjectResourceViewDesc(&told_view, texture));
  EXPECT(resource.resType == cudaResourceTypeArray && resource.res.array.array == shorts.res.array.array);
  EXPECT(std::memcmp(&told, &sampling, sizeof told) == 0 && told_view.format == view.format &&
         told_view.height == 4);
  OK(cudaDestroyTextureObject(texture));
  FAILS_WITH(cudaGetTextureObjectTextureDesc(&told, texture), cudaErrorInvalidValue);

  cudaResourceDesc linear{cudaResourceTypeLinear};
  linear.res.linear = {upload(std::vector<float>(64)), kFloat, 256};
  texture = make_texture(linear);
  OK(cudaGetTextureObjectResourceDesc(&resource, texture));
  OK(cudaGetTextureObjectTextureDesc(&told, texture));
  EXPECT(resource.res.linear.devPtr == linear.res.linear.devPtr && resource.res.linear.desc == kFloat &&
         resource.res.linear.sizeInBytes == 256);
  EXPECT(told.readMode == cudaReadModeElementType);
  FAILS_WITH(cudaGetTextureObjectResourceViewDesc(&told_view, texture), cudaErrorInvalidValue);

  const cudaTextureDesc filtered{{}, cudaFilterModeLinear},
      fractions{{}, cudaFilterModePoint, cudaReadModeNormalizedFloat};
  FAILS_WITH(cudaCreateTextureObject(&texture, &shorts, &filtered, nullptr), cudaErrorInvalidFilterSetting);
  FAILS_WITH(cudaCreateTextureObject(&texture, &floats, &fractions, nullptr), cudaErrorInvalidNormSetting);
  const cudaResourceDesc halves = resource_of(make_array(Shorts(4), cudaCreateChannelDescHalf(), {4}));
  FAILS_WITH(cudaCreateTextureObject(&texture, &halves, &fractions, nullptr), cudaErrorInvalidNormSetting);
  const cudaResourceDesc normalized = resource_of(
      make_array(Shorts(4), cudaCreateChannelDesc<cudaChannelFormatKindUnsignedNormalized16X1>(), {4}));
  FAILS_WITH(cudaCreateTextureObject(&texture, &normalized, &filtered, nullptr), cudaErrorInvalidNormSetting);
  FAILS_WITH(cudaCreateTextureObject(&texture, &floats, &filtered, &view), cudaErrorInvalidValue);
  FAILS_WITH(cudaCreateTextureObject(&texture, nullptr, &filtered, nullptr), cudaErrorInvalidValue);

  cudaSurfaceObject_t surface = 0;
  FAILS_WITH(cudaCreateSurfaceObject(&surface, &linear), cudaErrorInvalidValue);
  OK(cudaCreateSurfaceObject(&surface, &floats));
  OK(cudaGetSurfaceObjectResourceDesc(&resource, surface));
  EXPECT(resource.resType == cudaResourceTypeArray && resource.res.array.array == floats.res.array.array);
  OK(cudaDestroySurfaceObject(surface));
  FAILS_WITH(cudaGetSurfaceObjectResourceDesc(&resource, surface), cudaErrorInvalidValue);
}

int main() {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  for (const auto check : {check_rectangles, check_runs, check_boxes}) {
    check(stream);
    cudaGetLastError();
  }
  check_arrays();
  check_objects();
  return failures == 0 ? pass() : 1;
}
