// Every geometry, address mode and filter, against the formulas in the programming guide.
#include "image.h"

enum Lookup {
  k1d,
  k2d,
  k3d,
  k1dLayered,
  k2dLayered,
  kCube,
  kCubeLayered,
  kLevel,
  kGradient,
  kVolumeLevel,
  kCubeGradient,
  kOffset,
  kGather
};

// `w` is a layer, a level, the length of a gradient, or a corner to gather.
template <Lookup kLookup>
__global__ void look_up(cudaTextureObject_t texture, const float4* points, float* results) {
  const float4 p = points[threadIdx.x];
  float& result = results[threadIdx.x];
  if (kLookup == k1d) result = tex1D<float>(texture, p.x);
  if (kLookup == k2d) result = tex2D<float>(texture, p.x, p.y);
  if (kLookup == k3d) result = tex3D<float>(texture, p.x, p.y, p.z);
  if (kLookup == k1dLayered) result = tex1DLayered<float>(texture, p.x, p.w);
  if (kLookup == k2dLayered) result = tex2DLayered<float>(texture, p.x, p.y, p.w);
  if (kLookup == kCubeLayered) result = texCubemapLayered<float>(texture, p.x, p.y, p.z, p.w);
  if (kLookup == kCube) result = texCubemap<float>(texture, p.x, p.y, p.z);
  if (kLookup == kLevel) result = tex2DLod<float>(texture, p.x, p.y, p.w);
  if (kLookup == kGradient) result = tex2DGrad<float>(texture, p.x, p.y, {p.w / 2, 0}, {0, p.w});
  if (kLookup == kVolumeLevel) result = tex3DLod<float>(texture, p.x, p.y, p.z, p.w);
  if (kLookup == kCubeGradient) result = texCubemapGrad<float>(texture, p.x, p.y, p.z, {0, p.w, 0}, {});
  if (kLookup == kOffset) {
    float unused;
    asm("tex.2d.v4.f32.f32 {%0, %1, %1, %1}, [%2, {%3, %4}], {-7, 2};"
        : "=f"(result), "=f"(unused)
        : "l"(texture), "f"(p.x), "f"(p.y));
  }
  if (kLookup == kGather) {
    const float4 four = tex2Dgather<float4>(texture, p.x, p.y);
    result = p.w == 0 ? four.x : p.w == 1 ? four.y : p.w == 2 ? four.z : four.w;
  }
}

constexpr int kPoints = 64;

// Odd multiples of 2^-11, so that the host and the GPU compute exactly, and no point lies on a texel's edge.
std::vector<float4> points_in(float low, float high, int whole_w = 1) {
  const auto raw = numbers<int>(4 * kPoints, (high - low) * 1024, 7);
  std::vector<float4> points;
  const auto odd = [&](int index) { return low + (2 * raw[index] + 1) / 2048.0f; };
  for (int i = 0; i < 4 * kPoints; i += 4)
    points.push_back({odd(i), odd(i + 1), odd(i + 2), float(raw[i + 3] % whole_w)});
  return points;
}

// Ends the texture while the kernel may still be using it, as programs do.
template <Lookup kLookup, class Expected>
void check(cudaTextureObject_t texture, const std::vector<float4>& points, Expected expected,
           double tolerance = 1e-5) {
  static float4* inputs = upload(std::vector<float4>(kPoints));
  static float* results = upload(std::vector<float>(kPoints));
  OK(cudaMemcpy(inputs, points.data(), points.size() * sizeof(float4), cudaMemcpyHostToDevice));
  look_up<kLookup><<<1, points.size()>>>(texture, inputs, results);
  OK(cudaDestroyTextureObject(texture));
  const auto got = download(results, points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    const float4 p = points[i];
    if (close_to(got[i], expected(p), tolerance)) continue;
    std::printf("FAIL lookup %d at (%g, %g, %g, %g): %g, not %g\n", kLookup, p.x, p.y, p.z, p.w, got[i],
                double(expected(p)));
    std::exit(1);
  }
}

template <Lookup kLookup>
void check_modes(cudaExtent extent, int axes, unsigned flags = 0) {
  const Image image(extent);
  const cudaArray_t array = image.to_array(flags);
  for (int choice = 0; choice < 16; ++choice) {
    cudaTextureDesc sampling{};
    for (int axis = 0; axis < 3; ++axis)
      sampling.addressMode[axis] = cudaTextureAddressMode((choice + axis) % 4);
    sampling.filterMode = cudaTextureFilterMode(choice / 4 % 2);
    sampling.normalizedCoords = choice / 8;
    sampling.borderColor[0] = 123;
    const auto points = sampling.normalizedCoords ? points_in(-2, 3, 4) : points_in(-1, 7, 4);
    check<kLookup>(make_texture(resource_of(array), sampling), points, [&](float4 p) {
      return image.sample(sampling, axes, p, flags != 0 ? std::min<int>(p.w, image.size[2] - 1) : 0);
    });
  }
  OK(cudaFreeArray(array));
}

void check_offsets_and_gathering() {
  const Image image({8, 4});
  const cudaArray_t array = image.to_array(cudaArrayTextureGather);
  cudaTextureDesc sampling{{cudaAddressModeWrap, cudaAddressModeMirror}, cudaFilterModeLinear};
  sampling.normalizedCoords = 1;
  check<kOffset>(make_texture(resource_of(array), sampling), points_in(-1, 2),
                 [&](float4 p) { return image.sample(sampling, 2, {p.x - 7 / 8.0f, p.y + 2 / 4.0f}); });
  sampling = {};
  check<kGather>(make_texture(resource_of(array), sampling), points_in(-1, 6, 4), [&](float4 p) {
    const int index[] = {int(std::floor(p.x - 0.5)) + (p.w == 1 || p.w == 2),
                         int(std::floor(p.y - 0.5)) + (p.w < 2), 0};
    return image.addressed(sampling, 2, index);
  });
}

void check_pitched_memory() {
  const Image image({5, 3});
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  auto& rows = resource.res.pitch2D = {nullptr, cudaCreateChannelDesc<float>(), 5, 3};
  OK(cudaMallocPitch(&rows.devPtr, &rows.pitchInBytes, 20, 3));
  OK(cudaMemcpy2D(rows.devPtr, rows.pitchInBytes, image.texels.data(), 20, 20, 3, cudaMemcpyHostToDevice));
  const cudaTextureDesc sampling{{cudaAddressModeClamp, cudaAddressModeBorder}, cudaFilterModeLinear};
  check<k2d>(make_texture(resource, sampling), points_in(-1, 6),
             [&](float4 p) { return image.sample(sampling, 2, p); });
}

// The guide's table: for each face, its major axis and then s and t.
double sample_cube(const Image& image, const cudaTextureDesc& sampling, float4 p, int layer) {
  const float faces[6][3] = {{p.x, -p.z, -p.y}, {-p.x, p.z, -p.y}, {p.y, p.x, p.z},
                             {-p.y, p.x, -p.z}, {p.z, p.x, -p.y},  {-p.z, -p.x, -p.y}};
  const auto* face = std::max_element(faces, faces + 6, [](auto* a, auto* b) { return a[0] < b[0]; });
  const auto [m, s, t] = *face;
  return image.sample(sampling, 2, {(s / m + 1) / 2, (t / m + 1) / 2}, 6 * layer + (face - faces));
}

// Their major axes are powers of two, so dividing is exact.
std::vector<float4> directions() {
  auto points = points_in(-1, 1, 2);
  for (int i = 0; i < kPoints; ++i) (&points[i].x)[i % 3] = i % 2 ? 2 : -1;
  return points;
}

void check_cubemaps() {
  cudaTextureDesc sampling{{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
  sampling.normalizedCoords = 1;
  const Image cubes({3, 3, 12});
  check<kCubeLayered>(
      make_texture(resource_of(cubes.to_array(cudaArrayCubemap | cudaArrayLayered)), sampling), directions(),
      [&](float4 p) { return sample_cube(cubes, sampling, p, p.w); });
  const Image cube({4, 4, 6});
  const cudaResourceDesc resource = resource_of(cube.to_array(cudaArrayCubemap));
  check<kCube>(make_texture(resource, sampling), directions(),
               [&](float4 p) { return sample_cube(cube, sampling, p, 0); });

  // On an edge, level with texel centres, a seamless cubemap gives the mean of the texels on either side.
  std::vector<float4> edges;
  for (int i = 0; i < 48; ++i) {
    float along[] = {i % 2 ? 1.0f : -1.0f, i / 2 % 2 ? 1.0f : -1.0f, i / 4 % 4 * 0.5f - 0.75f};
    std::rotate(along, along + i / 16, along + 3);
    edges.push_back({along[0], along[1], along[2]});
  }
  cudaTextureDesc nearest = sampling;
  nearest.filterMode = cudaFilterModePoint;
  sampling.seamlessCubemap = 1;
  check<kCube>(make_texture(resource, sampling), edges, [&](float4 p) {
    double mean = 0;
    for (int axis = 0; axis < 3; ++axis) {
      float4 pushed = p;
      if (std::fabs((&pushed.x)[axis] *= 1.01f) > 1) mean += sample_cube(cube, nearest, pushed, 0) / 2;
    }
    return mean;
  });
}

struct Pyramid {
  Pyramid(cudaExtent extent, unsigned count, unsigned flags = 0) {
    const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, extent, count, flags));
    for (unsigned index = 0; index < count; ++index) {
      cudaArray_t level = nullptr;
      OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, index));
      fill_array(level, levels.emplace_back(extent, index + 1).texels, extent);
      extent = {std::max<size_t>(extent.width / 2, 1), std::max<size_t>(extent.height / 2, 1),
                flags != 0 ? extent.depth : (extent.depth + 1) / 2};
    }
  }

  double sample(const cudaTextureDesc& sampling, int axes, float4 p, double level, int layer = 0) const {
    level = std::clamp<double>(level + sampling.mipmapLevelBias, sampling.minMipmapLevelClamp,
                               sampling.maxMipmapLevelClamp);
    level = std::min<double>(level, levels.size() - 1);
    const auto from = [&](double index) { return levels.at(index).sample(sampling, axes, p, layer); };
    if (sampling.mipmapFilterMode == cudaFilterModePoint) return from(std::round(level));
    const double weight = std::round((level - std::floor(level)) * 256) / 256;
    return (1 - weight) * from(std::floor(level)) + weight * from(std::ceil(level));
  }

  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  std::vector<Image> levels;
};

void check_mipmaps() {
  const Pyramid flat({12, 8}, 4);
  const Pyramid volume({4, 2, 8}, 4);
  cudaTextureDesc sampling{};
  sampling.normalizedCoords = 1;
  auto points = points_in(0, 1);
  for (int choice = 0; choice < 4; ++choice) {
    sampling.filterMode = cudaTextureFilterMode(choice % 2);
    sampling.mipmapFilterMode = cudaTextureFilterMode(choice / 2);
    sampling.mipmapLevelBias = choice * 0.25f;
    sampling.minMipmapLevelClamp = choice == 3 ? 0.5f : 0;
    sampling.maxMipmapLevelClamp = choice == 3 ? 2.25f : 99;
    for (int i = 0; i < kPoints; ++i) points[i].w = (i - 12) / 13.0f + 0.01f;
    check<kLevel>(make_texture(flat.resource, sampling), points,
                  [&](float4 p) { return flat.sample(sampling, 2, p, p.w); });
    check<kVolumeLevel>(make_texture(volume.resource, sampling), points,
                        [&](float4 p) { return volume.sample(sampling, 3, p, p.w); });
    // The longer step is along y, where 1 is 8 texels.
    for (int i = 0; i < kPoints; ++i) points[i].w = std::exp2((i % 16 - 2) / 4.0f + 1 / 16.0f) / 8;
    check<kGradient>(make_texture(flat.resource, sampling), points,
                     [&](float4 p) { return flat.sample(sampling, 2, p, std::log2(p.w * 8)); });
  }

  // A view's first level and layer become number 0.
  sampling = {};
  sampling.normalizedCoords = 1;
  sampling.maxMipmapLevelClamp = 9;
  const Pyramid layers({8, 4, 5}, 3, cudaArrayLayered);
  const cudaResourceViewDesc view{cudaResViewFormatFloat1, 8, 4, 5, 1, 2, 2, 3};
  check<k2dLayered>(make_texture(layers.resource, sampling, &view), points_in(0, 1, 3),
                    [&](float4 p) { return layers.sample(sampling, 2, p, 1, std::min<int>(2 + p.w, 3)); });

  // Two units from the centre, the face of 8 texels is 4 wide, so a step of 1 is 2 texels: level 1.
  const Pyramid cube({8, 8, 6}, 3, cudaArrayCubemap);
  for (int i = 0; i < kPoints; ++i) points[i] = {2, points[i].x, -points[i].y, float(1 << i % 3) / 2};
  check<kCubeGradient>(make_texture(cube.resource, sampling), points, [&](float4 p) {
    return sample_cube(cube.levels.at(std::log2(p.w * 2)), sampling, p, 0);
  });
  OK(cudaFreeMipmappedArray(cube.resource.res.mipmap.mipmap));
}

int main() {
  check_modes<k1d>({5}, 1);
  check_modes<k2d>({5, 3}, 2);
  check_modes<k3d>({5, 3, 4}, 3);
  check_modes<k1dLayered>({5, 0, 3}, 1, cudaArrayLayered);
  check_modes<k2dLayered>({5, 3, 3}, 2, cudaArrayLayered);
  check_offsets_and_gathering();
  check_pitched_memory();
  check_cubemaps();
  check_mipmaps();
  return pass();
}
