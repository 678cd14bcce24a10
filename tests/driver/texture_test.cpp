#include <cstring>

#include "tests/driver/fixtures.h"

namespace {

using Floats = std::vector<float>;

// Each kernel stores one value for each thread. `sample` uses the reference unless it is given an object.
constexpr const char* kTexturePtx = R"(.version 7.0
.target sm_75
.address_size 64
.global .texref picture;
.global .surfref canvas;
.global .align 64 .b8 plain[256];
.func put(.reg .u64 results, .reg .f32 value) {
  .reg .b32 %r; .reg .b64 %rd;
  mov.u32 %r, %tid.x;
  mad.wide.u32 %rd, %r, 4, results;
  st.global.f32 [%rd], value;
  ret;
}
.visible .entry sample(.param .u64 results, .param .u64 object, .param .f32 level) {
  .reg .f32 %f<6>; .reg .b32 %r; .reg .b64 %rd<3>; .reg .pred %p;
  ld.param.u64 %rd0, [results];
  ld.param.u64 %rd1, [object];
  ld.param.f32 %f4, [level];
  setp.eq.u64 %p, %rd1, 0;
  @%p mov.u64 %rd1, picture;
  mov.u32 %r, %tid.x;
  cvt.rn.f32.u32 %f5, %r;
  mul.f32 %f5, %f5, 0.5;
  tex.level.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd1, {%f5, 0.5}], %f4;
  call put, (%rd0, %f0);
}
.visible .entry fetch(.param .u64 results, .param .u64 object, .param .f32 level) {
  .reg .f32 %f<4>; .reg .b32 %r; .reg .b64 %rd;
  ld.param.u64 %rd, [results];
  mov.u32 %r, %tid.x;
  tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [picture, {%r}];
  call put, (%rd, %f0);
  shl.b32 %r, %r, 2;
  sust.b.1d.b32.zero [canvas, {%r}], {%f0};
}
)";

struct WithTextures : InContext {
  WithTextures() {
    OK(cuModuleLoadData(&module, kTexturePtx));
    OK(cuModuleGetTexRef(&picture, module, "picture"));
  }

  CUdeviceptr launch(const char* name, CUtexObject object = 0, float level = 0,
                     CUstream stream = nullptr) const {
    CUfunction function = nullptr;
    OK(cuModuleGetFunction(&function, module, name));
    CUdeviceptr results = 0;
    OK(cuMemAlloc(&results, 4 * sizeof(float)));
    void* parameters[] = {&results, &object, &level};
    OK(cuLaunchKernel(function, 1, 1, 1, 4, 1, 1, 0, stream, parameters, nullptr));
    return results;
  }

  // `sample` reads at x = 0, 0.5, 1 and 1.5.
  Floats run(const char* name, CUtexObject object = 0, float level = 0) const {
    return to_host<float>(launch(name, object, level), 4);
  }

  CUmodule module = nullptr;
  CUtexref picture = nullptr;
};

CUarray array_with(const Floats& row, unsigned flags = 0) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{row.size(), 1, 0, CU_AD_FORMAT_FLOAT, 1, flags};
  CUarray array = nullptr;
  OK(cuArray3DCreate(&array, &shape));
  OK(cuMemcpyHtoA(array, 0, row.data(), row.size() * sizeof(float)));
  return array;
}

Floats floats_in(CUarray array, size_t count) {
  Floats row(count);
  OK(cuMemcpyAtoH(row.data(), array, 0, count * sizeof(float)));
  return row;
}

CUDA_RESOURCE_DESC as_resource(CUarray array) { return {CU_RESOURCE_TYPE_ARRAY, {.array = {array}}}; }

CUtexObject object_over(const CUDA_RESOURCE_DESC& resource) {
  const CUDA_TEXTURE_DESC sampling{};
  CUtexObject object = 0;
  OK(cuTexObjectCreate(&object, &resource, &sampling, nullptr));
  return object;
}

TEST_CASE_METHOD(InContext, "arrays keep their descriptions, and refuse impossible ones", "[texture]") {
  const CUDA_ARRAY_DESCRIPTOR shape{5, 3, CU_AD_FORMAT_SIGNED_INT16, 2};
  CUarray array = nullptr;
  CUDA_ARRAY_DESCRIPTOR flat{};
  CUDA_ARRAY3D_DESCRIPTOR deep{};
  OK(cuArrayCreate(&array, &shape));
  OK(cuArrayGetDescriptor(&flat, array));
  OK(cuArray3DGetDescriptor(&deep, array));
  CHECK(std::memcmp(&flat, &shape, sizeof shape) == 0);
  CHECK((deep.Width == 5 && deep.Height == 3 && deep.Depth == 0 && deep.NumChannels == 2));
  OK(cuArrayDestroy(array));
  FAILS(cuArrayDestroy(array), CUDA_ERROR_INVALID_HANDLE);
  FAILS(cuArrayGetDescriptor(&flat, array), CUDA_ERROR_INVALID_HANDLE);
  FAILS(cuArrayCreate(&array, nullptr), CUDA_ERROR_INVALID_VALUE);

  constexpr CUarray_format kFloat = CU_AD_FORMAT_FLOAT;
  for (const CUDA_ARRAY3D_DESCRIPTOR& bad : {CUDA_ARRAY3D_DESCRIPTOR{0, 1, 0, kFloat, 1},
                                             {4, 4, 0, kFloat, 3},
                                             {4, 4, 0, CU_AD_FORMAT_MAX, 1},
                                             {4, 4, 0, CU_AD_FORMAT_UNORM_INT8X2, 1},
                                             {4, 0, 4, kFloat, 1},
                                             {SIZE_MAX, SIZE_MAX, 0, kFloat, 1},
                                             {4, 4, 0, kFloat, 1, CUDA_ARRAY3D_LAYERED},
                                             {4, 5, 6, kFloat, 1, CUDA_ARRAY3D_CUBEMAP},
                                             {4, 4, 4, kFloat, 1, CUDA_ARRAY3D_TEXTURE_GATHER},
                                             {4, 4, 0, kFloat, 1, 1U << 20},
                                             {3, 4, 0, CU_AD_FORMAT_NV12, 3}}) {
    FAILS(cuArray3DCreate(&array, &bad), CUDA_ERROR_INVALID_VALUE);
  }
  for (const CUDA_ARRAY3D_DESCRIPTOR& lacking : {CUDA_ARRAY3D_DESCRIPTOR{4, 4, 0, CU_AD_FORMAT_BC1_UNORM, 4},
                                                 {4, 4, 0, kFloat, 1, CUDA_ARRAY3D_SPARSE}}) {
    FAILS(cuArray3DCreate(&array, &lacking), CUDA_ERROR_NOT_SUPPORTED);
  }
}

TEST_CASE_METHOD(InContext, "levels and planes are arrays that end with their whole", "[texture]") {
  const CUDA_ARRAY3D_DESCRIPTOR layers{8, 2, 5, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED};
  CUmipmappedArray pyramid = nullptr;
  CUarray part = nullptr;
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  OK(cuMipmappedArrayCreate(&pyramid, &layers, 9));
  FAILS(cuMipmappedArrayGetLevel(&part, pyramid, 4), CUDA_ERROR_INVALID_VALUE);
  OK(cuMipmappedArrayGetLevel(&part, pyramid, 2));
  OK(cuArray3DGetDescriptor(&shape, part));
  CHECK((shape.Width == 2 && shape.Height == 1 && shape.Depth == 5));
  FAILS(cuArrayDestroy(part), CUDA_ERROR_INVALID_VALUE);
  OK(cuMipmappedArrayDestroy(pyramid));
  FAILS(cuArray3DGetDescriptor(&shape, part), CUDA_ERROR_INVALID_HANDLE);
  FAILS(cuMipmappedArrayDestroy(pyramid), CUDA_ERROR_INVALID_HANDLE);

  const CUDA_ARRAY3D_DESCRIPTOR video{4, 2, 0, CU_AD_FORMAT_NV12, 3};
  CUarray frame = nullptr;
  CUarray luma = nullptr;
  OK(cuArray3DCreate(&frame, &video));
  FAILS(cuArrayGetPlane(&part, frame, 2), CUDA_ERROR_INVALID_VALUE);
  OK(cuArrayGetPlane(&luma, frame, 0));
  OK(cuArrayGetPlane(&part, frame, 1));
  OK(cuArray3DGetDescriptor(&shape, part));
  CHECK((shape.Width == 2 && shape.Height == 1 && shape.NumChannels == 2));
  const Floats bytes{1, 2, 3};
  OK(cuMemcpyHtoA(luma, 0, bytes.data(), 8));
  OK(cuMemcpyHtoA(part, 0, &bytes[2], 4));
  CHECK((floats_in(luma, 2) == Floats{1, 2} && floats_in(part, 1) == Floats{3}));
}

TEST_CASE_METHOD(InContext, "runs of bytes go to, from and between arrays", "[texture]") {
  CUarray first = array_with({1, 2, 3, 4});
  CUarray second = array_with({0, 0, 0, 0});
  const CUdeviceptr memory = to_device(Floats{7, 8});
  Floats host{9, 0};
  OK(cuMemcpyAtoA(second, 4, first, 8, 8));
  OK(cuMemcpyDtoA(second, 12, memory, 4));
  OK(cuMemcpyHtoAAsync(second, 0, host.data(), 4, nullptr));
  CHECK(floats_in(second, 4) == Floats{9, 3, 4, 7});
  OK(cuMemcpyAtoD(memory, first, 4, 4));
  CHECK(to_host<float>(memory, 2) == Floats{2, 8});
  OK(cuMemcpyAtoHAsync(host.data(), first, 8, 8, nullptr));
  OK(cuCtxSynchronize());
  CHECK(host == Floats{3, 4});

  FAILS(cuMemcpyHtoA(first, 12, host.data(), 8), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMemcpyAtoD(memory, first, 2, 4), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMemcpyAtoA(second, 0, first, 0, 6), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMemcpyAtoH(host.data(), nullptr, 0, 4), CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE_METHOD(WithTextures, "a deferred array uses the memory that is mapped to it", "[texture]") {
  const CUDA_ARRAY3D_DESCRIPTOR shape{2, 1, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_DEFERRED_MAPPING};
  CUarray array = nullptr;
  CUmipmappedArray pyramid = nullptr;
  CUDA_ARRAY_MEMORY_REQUIREMENTS needs{};
  OK(cuArray3DCreate(&array, &shape));
  OK(cuMipmappedArrayCreate(&pyramid, &shape, 2));
  OK(cuMipmappedArrayGetMemoryRequirements(&needs, pyramid, 0));
  CHECK(needs.size >= 12);
  FAILS(cuArrayGetMemoryRequirements(&needs, array_with({1}), 0), CUDA_ERROR_INVALID_VALUE);
  OK(cuArrayGetMemoryRequirements(&needs, array, 0));
  const CUtexObject early = object_over(as_resource(array));
  const Floats texels{5, 6};
  FAILS(cuMemcpyHtoA(array, 0, texels.data(), 8), CUDA_ERROR_INVALID_VALUE);

  CUmemAllocationProp pool{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                           .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  pool.allocFlags.usage = CU_MEM_CREATE_USAGE_TILE_POOL;
  CUarrayMapInfo mapping{.resourceType = CU_RESOURCE_TYPE_ARRAY,
                         .resource = {.array = array},
                         .memOperationType = CU_MEM_OPERATION_TYPE_MAP,
                         .offset = 2 << 20,
                         .deviceBitMask = 1};
  OK(cuMemCreate(&mapping.memHandle.memHandle, 2 << 20, &pool, 0));
  FAILS(cuMemMapArrayAsync(&mapping, 1, nullptr), CUDA_ERROR_INVALID_VALUE);
  mapping.offset = needs.alignment;
  OK(cuMemMapArrayAsync(&mapping, 1, nullptr));
  OK(cuMemcpyHtoA(array, 0, texels.data(), 8));
  CHECK(run("sample", early) == Floats{5, 5, 6, 6});

  mapping.memOperationType = CU_MEM_OPERATION_TYPE_UNMAP;
  OK(cuMemMapArrayAsync(&mapping, 1, nullptr));
  CHECK(run("sample", early) == Floats(4, 0));
  mapping.memOperationType = CU_MEM_OPERATION_TYPE_MAP;
  mapping.resourceType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
  mapping.resource.mipmap = pyramid;
  OK(cuMemMapArrayAsync(&mapping, 1, nullptr));
  OK(cuMipmappedArrayGetLevel(&array, pyramid, 0));
  CHECK(floats_in(array, 2) == texels);
  OK(cuMemRelease(mapping.memHandle.memHandle));
}

TEST_CASE_METHOD(WithTextures, "objects keep their descriptions, and refuse impossible ones", "[texture]") {
  CUDA_RESOURCE_DESC resource = as_resource(array_with({2, 4}));
  CUDA_TEXTURE_DESC sampling{.filterMode = CU_TR_FILTER_MODE_LINEAR};
  CUDA_RESOURCE_VIEW_DESC view{CU_RES_VIEW_FORMAT_FLOAT_1X32, 2, 1};
  CUtexObject texture = 0;
  CUsurfObject surface = 0;
  OK(cuTexObjectCreate(&texture, &resource, &sampling, &view));
  OK(cuSurfObjectCreate(&surface, &resource));
  CHECK(run("sample", texture) == Floats{2, 2, 3, 4});
  CUDA_RESOURCE_DESC told[2] = {};
  sampling = {};
  view = {};
  OK(cuTexObjectGetResourceDesc(&told[0], texture));
  OK(cuSurfObjectGetResourceDesc(&told[1], surface));
  OK(cuTexObjectGetTextureDesc(&sampling, texture));
  OK(cuTexObjectGetResourceViewDesc(&view, texture));
  for (const auto& each : told) CHECK(each.res.array.hArray == resource.res.array.hArray);
  CHECK((sampling.filterMode == CU_TR_FILTER_MODE_LINEAR && view.width == 2));
  FAILS(cuTexObjectDestroy(surface), CUDA_ERROR_INVALID_VALUE);
  OK(cuTexObjectDestroy(texture));
  OK(cuSurfObjectDestroy(surface));
  FAILS(cuTexObjectGetTextureDesc(&sampling, texture), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuSurfObjectDestroy(surface), CUDA_ERROR_INVALID_VALUE);

  view.lastLayer = 1;
  FAILS(cuTexObjectCreate(&texture, &resource, &sampling, &view), CUDA_ERROR_INVALID_VALUE);
  const CUdeviceptr memory = to_device(Floats(256));
  const auto pitched = [&](CUdeviceptr start, size_t width, size_t pitch) {
    return CUDA_RESOURCE_DESC{CU_RESOURCE_TYPE_PITCH2D,
                              {.pitch2D = {start, CU_AD_FORMAT_FLOAT, 1, width, 2, pitch}}};
  };
  object_over(pitched(memory, 8, 32));
  for (const auto& bad :
       {pitched(memory + 32, 8, 32), pitched(memory, 8, 36), pitched(memory, 9, 32), pitched(0, 8, 32)})
    FAILS(cuTexObjectCreate(&texture, &bad, &sampling, nullptr), CUDA_ERROR_INVALID_VALUE);
  sampling.flags = CU_TRSF_SEAMLESS_CUBEMAP;
  FAILS(cuTexObjectCreate(&texture, &resource, &sampling, nullptr), CUDA_ERROR_INVALID_VALUE);

  size_t widest = 0;
  OK(cuDeviceGetTexture1DLinearMaxWidth(&widest, CU_AD_FORMAT_HALF, 2, 0));
  CHECK(widest == 1 << 28);
  FAILS(cuDeviceGetTexture1DLinearMaxWidth(&widest, CU_AD_FORMAT_HALF, 3, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(WithTextures, "a destroyed object lasts until its kernel has run", "[texture]") {
  const CUtexObject doomed = object_over(as_resource(array_with({1, 2})));
  const CUDA_RESOURCE_DESC other = as_resource(array_with({8, 9}));
  void* gate = nullptr;
  CUstream stream = nullptr;
  OK(cuMemAllocHost(&gate, sizeof(int)));
  *static_cast<volatile int*>(gate) = 0;
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  OK(cuStreamWaitValue32(stream, reinterpret_cast<CUdeviceptr>(gate), 1, CU_STREAM_WAIT_VALUE_EQ));
  const CUdeviceptr results = launch("sample", doomed, 0, stream);
  OK(cuTexObjectDestroy(doomed));
  // Enough for descriptors to be reused, were that allowed yet.
  for (int count = 0; count < 600; ++count) OK(cuTexObjectDestroy(object_over(other)));
  *static_cast<volatile int*>(gate) = 1;
  OK(cuStreamSynchronize(stream));
  CHECK(to_host<float>(results, 4) == Floats{1, 1, 2, 2});
}

TEST_CASE_METHOD(WithTextures, "each launch sees a texture reference as it was then", "[texture]") {
  CHECK(run("sample") == Floats(4, 0));
  CUarray array = array_with({2, 4});
  OK(cuTexRefSetArray(picture, array, CU_TRSA_OVERRIDE_FORMAT));
  const CUdeviceptr nearest = launch("sample");
  float colour[] = {10, 0, 0, 0};
  OK(cuTexRefSetFilterMode(picture, CU_TR_FILTER_MODE_LINEAR));
  OK(cuTexRefSetAddressMode(picture, 0, CU_TR_ADDRESS_MODE_BORDER));
  OK(cuTexRefSetBorderColor(picture, colour));
  CHECK(run("sample") == Floats{6, 2, 3, 4});
  CHECK(to_host<float>(nearest, 4) == Floats{2, 2, 4, 4});

  CUarray bound = nullptr;
  CUdeviceptr address = 0;
  OK(cuTexRefGetArray(&bound, picture));
  CHECK(bound == array);
  FAILS(cuTexRefGetAddress(&address, picture), CUDA_ERROR_INVALID_VALUE);
  OK(cuArrayDestroy(array));
  OK(cuTexRefSetFilterMode(picture, CU_TR_FILTER_MODE_POINT));

  const CUDA_ARRAY_DESCRIPTOR shape{2, 1, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  const CUdeviceptr bytes = to_device(std::vector<uint8_t>{255, 51});
  FAILS(cuTexRefSetAddress2D(picture, &shape, bytes + 1, 32), CUDA_ERROR_INVALID_VALUE);
  OK(cuTexRefSetAddress2D(picture, &shape, bytes, 32));
  CHECK(run("sample") == Floats{1, 1, 0.2F, 0.2F});
  OK(cuTexRefSetFlags(picture, CU_TRSF_NORMALIZED_COORDINATES));
  CHECK(run("sample") == Floats{1, 0.2F, 10, 10});
  FAILS(cuTexRefGetArray(&bound, picture), CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(WithTextures, "a texture reference picks mipmap levels", "[texture]") {
  const CUDA_ARRAY3D_DESCRIPTOR shape{4, 1, 0, CU_AD_FORMAT_FLOAT, 1};
  CUmipmappedArray pyramid = nullptr;
  OK(cuMipmappedArrayCreate(&pyramid, &shape, 3));
  for (unsigned index = 0; index < 3; ++index) {
    CUarray level = nullptr;
    OK(cuMipmappedArrayGetLevel(&level, pyramid, index));
    OK(cuMemcpyHtoA(level, 0, Floats(4, index).data(), 16 >> index));
  }
  OK(cuTexRefSetMipmappedArray(picture, pyramid, CU_TRSA_OVERRIDE_FORMAT));
  OK(cuTexRefSetFlags(picture, CU_TRSF_NORMALIZED_COORDINATES));
  OK(cuTexRefSetMipmapFilterMode(picture, CU_TR_FILTER_MODE_LINEAR));
  OK(cuTexRefSetMipmapLevelBias(picture, 0.25F));
  OK(cuTexRefSetMipmapLevelClamp(picture, 0.5F, 1.75F));
  CHECK(run("sample", 0, 0)[0] == 0.5F);
  CHECK(run("sample", 0, 1)[0] == 1.25F);
  CHECK(run("sample", 0, 2)[0] == 1.75F);
  CUmipmappedArray bound = nullptr;
  OK(cuTexRefGetMipmappedArray(&bound, picture));
  CHECK(bound == pyramid);
}

TEST_CASE_METHOD(WithTextures, "references fetch from linear memory and write to surfaces", "[texture]") {
  const CUdeviceptr memory = to_device(Floats{1, 2, 3, 4});
  size_t offset = 0;
  CUdeviceptr address = 0;
  OK(cuTexRefSetAddress(&offset, picture, memory + 4, 8));
  OK(cuTexRefSetFormat(picture, CU_AD_FORMAT_FLOAT, 1));
  OK(cuTexRefGetAddress(&address, picture));
  CHECK((offset == 4 && address == memory));
  FAILS(cuTexRefSetAddress(nullptr, picture, memory + 4, 8), CUDA_ERROR_INVALID_VALUE);

  CUsurfref canvas = nullptr;
  CUarray array = array_with({0, 0}, CUDA_ARRAY3D_SURFACE_LDST);
  CUarray bound = nullptr;
  OK(cuModuleGetSurfRef(&canvas, module, "canvas"));
  FAILS(cuSurfRefGetArray(&bound, canvas), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuSurfRefSetArray(canvas, array_with({0}), 0), CUDA_ERROR_INVALID_VALUE);
  OK(cuSurfRefSetArray(canvas, array, 0));
  OK(cuSurfRefGetArray(&bound, canvas));
  CUfunction fetch = nullptr;
  OK(cuModuleGetFunction(&fetch, module, "fetch"));
  OK(cuParamSetTexRef(fetch, CU_PARAM_TR_DEFAULT, picture));
  FAILS(cuParamSetTexRef(fetch, 3, picture), CUDA_ERROR_INVALID_VALUE);
  CHECK(run("fetch") == Floats{1, 2, 3, 0});
  CHECK(floats_in(bound, 2) == Floats{1, 2});
  OK(cuTexRefSetAddress(nullptr, picture, memory, UINT32_MAX));
  OK(cuTexRefSetFormat(picture, CU_AD_FORMAT_FLOAT, 2));
  CHECK(run("fetch") == Floats{1, 3, 0, 0});

  CUtexref again = nullptr;
  for (const char* name : {"canvas", "plain", "absent"})
    FAILS(cuModuleGetTexRef(&again, module, name), CUDA_ERROR_NOT_FOUND);
  FAILS(cuModuleGetSurfRef(&canvas, module, "picture"), CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetTexRef(&again, module, "picture"));
  CHECK(again == picture);
  FAILS(cuTexRefDestroy(picture), CUDA_ERROR_INVALID_VALUE);
  OK(cuModuleUnload(module));
  FAILS(cuTexRefSetFlags(picture, 0), CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE_METHOD(InContext, "a texture reference tells what was set", "[texture]") {
  CUtexref texture = nullptr;
  float colour[] = {1, 2, 3, 4};
  OK(cuTexRefCreate(&texture));
  OK(cuTexRefSetFormat(texture, CU_AD_FORMAT_HALF, 4));
  OK(cuTexRefSetAddressMode(texture, 2, CU_TR_ADDRESS_MODE_MIRROR));
  OK(cuTexRefSetFilterMode(texture, CU_TR_FILTER_MODE_LINEAR));
  OK(cuTexRefSetMipmapLevelBias(texture, 5));
  OK(cuTexRefSetMipmapLevelClamp(texture, 6, 7));
  OK(cuTexRefSetMaxAnisotropy(texture, 8));
  OK(cuTexRefSetBorderColor(texture, colour));
  OK(cuTexRefSetFlags(texture, CU_TRSF_SRGB));
  FAILS(cuTexRefSetFormat(texture, CU_AD_FORMAT_HALF, 3), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuTexRefSetAddressMode(texture, 3, CU_TR_ADDRESS_MODE_WRAP), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuTexRefSetFlags(texture, 1U << 20), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuTexRefSetBorderColor(texture, nullptr), CUDA_ERROR_INVALID_VALUE);

  CUarray_format format{};
  CUaddress_mode mode{};
  CUfilter_mode filters[2] = {};
  Floats numbers(7);
  int channels = 0;
  int ratio = 0;
  unsigned flags = 0;
  OK(cuTexRefGetFormat(&format, &channels, texture));
  OK(cuTexRefGetAddressMode(&mode, texture, 2));
  OK(cuTexRefGetFilterMode(&filters[0], texture));
  OK(cuTexRefGetMipmapFilterMode(&filters[1], texture));
  OK(cuTexRefGetBorderColor(numbers.data(), texture));
  OK(cuTexRefGetMipmapLevelBias(&numbers[4], texture));
  OK(cuTexRefGetMipmapLevelClamp(&numbers[5], &numbers[6], texture));
  OK(cuTexRefGetMaxAnisotropy(&ratio, texture));
  OK(cuTexRefGetFlags(&flags, texture));
  CHECK((format == CU_AD_FORMAT_HALF && channels == 4 && mode == CU_TR_ADDRESS_MODE_MIRROR));
  CHECK((filters[0] == CU_TR_FILTER_MODE_LINEAR && filters[1] == CU_TR_FILTER_MODE_POINT));
  CHECK((numbers == Floats{1, 2, 3, 4, 5, 6, 7} && ratio == 8 && flags == CU_TRSF_SRGB));
  FAILS(cuTexRefGetFlags(nullptr, texture), CUDA_ERROR_INVALID_VALUE);
  OK(cuTexRefDestroy(texture));
  FAILS(cuTexRefGetFlags(&flags, texture), CUDA_ERROR_INVALID_HANDLE);
}

}  // namespace

// FFmpeg's bilinear scaler makes these. Only the runtime refuses them.
TEST_CASE_METHOD(InContext, "a texture of integers may ask for filtering", "[texture]") {
  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_PITCH2D};
  resource.res.pitch2D = {to_device(std::vector<int>(1024)), CU_AD_FORMAT_UNSIGNED_INT8, 1, 8, 8, 512};
  const CUDA_TEXTURE_DESC sampling{.filterMode = CU_TR_FILTER_MODE_LINEAR, .flags = CU_TRSF_READ_AS_INTEGER};
  CUtexObject texture = 0;
  OK(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
  OK(cuTexObjectDestroy(texture));
}
