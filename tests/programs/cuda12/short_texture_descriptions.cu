// CUDA 12's descriptions of resources and views are shorter than CUDA 13's: nothing after them is read or
// written.
#include "../textures/image.h"

template <class T>
struct Guarded {
  T value{};
  std::vector<int> after() const { return {guard, guard + 4}; }
  int guard[4] = {-1, -1, -1, -1};
};

__global__ void copy_texel(cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
  surf2Dwrite(tex2D<float>(texture, 1, 1), surface, 0, 0);
}

int main() {
  const Image image({2, 2});
  const cudaArray_t target = Image({2, 2}, 9).to_array(cudaArraySurfaceLoadStore);
  const Guarded<cudaResourceDesc> source{resource_of(image.to_array())}, written{resource_of(target)};
  const Guarded<cudaResourceViewDesc> view{{cudaResViewFormatFloat1, 2, 2}};
  const cudaTextureObject_t texture = make_texture(source.value, {}, &view.value);
  cudaSurfaceObject_t surface = 0;
  OK(cudaCreateSurfaceObject(&surface, &written.value));
  copy_texel<<<1, 1>>>(texture, surface);
  float copied = -1;
  OK(cudaMemcpy2DFromArray(&copied, 4, target, 0, 0, 4, 1, cudaMemcpyDeviceToHost));
  EXPECT(copied == image.at(1, 1, 0));

  Guarded<cudaResourceDesc> resource;
  Guarded<cudaResourceViewDesc> told;
  OK(cudaGetTextureObjectResourceDesc(&resource.value, texture));
  EXPECT(resource.value.res.array.array == source.value.res.array.array);
  OK(cudaGetSurfaceObjectResourceDesc(&resource.value, surface));
  OK(cudaGetTextureObjectResourceViewDesc(&told.value, texture));
  EXPECT(resource.value.res.array.array == target && told.value.height == 2);
  EXPECT(resource.after() == source.after() && told.after() == view.after());
  return pass();
}
