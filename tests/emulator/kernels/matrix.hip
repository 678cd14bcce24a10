// Products of 16 by 16 matrices of small integers, in row-major order, by one wave: f16, bf16, then int8.

template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

template <class Convert, class Fragment>
SHARED_CODE Fragment load_fragment(const int* first, int stride, Convert convert, Fragment fragment) {
#pragma unroll
  for (int k = 0; k < __builtin_vectorelements(Fragment); ++k) fragment[k] = convert(first[k * stride]);
  return fragment;
}

KERNEL multiply_matrices(const int* a, const int* b, int* products) {
  const int line = threadIdx.x % 16, group = threadIdx.x / 16;
#ifdef __GFX11__
  constexpr int kRun = 16, kResults = 256 / __AMDGCN_WAVEFRONT_SIZE;
  const int first = 0;
  const auto row = [&](int index) { return index * (16 / kResults) + group; };
#else
  constexpr int kRun = 256 / __AMDGCN_WAVEFRONT_SIZE, kResults = kRun;
  const int first = group * kRun;
  const auto row = [&](int index) { return group * kResults + index; };
#endif
  const auto fragments = [&](auto convert) {
    using Fragment = Vector<decltype(convert(0)), kRun>;
    struct {
      Fragment left, right;
    } both{load_fragment(a + line * 16 + first, 1, convert, Fragment{}),
           load_fragment(b + first * 16 + line, 16, convert, Fragment{})};
    return both;
  };
  const auto [a16, b16] = fragments([](int value) { return _Float16(value); });
  const auto [a_brain, b_brain] =
      fragments([](int value) { return i16(__builtin_bit_cast(u32, float(value)) >> 16); });
  const auto [a8, b8] = fragments([](int value) { return i8(value); });
  const auto words = [](auto bytes) { return __builtin_bit_cast(Vector<int, sizeof bytes / 4>, bytes); };
  Vector<float, kResults> half = 1, brain = 1;
  Vector<int, kResults> whole = 1;
#if defined(__GFX11__) && __AMDGCN_WAVEFRONT_SIZE == 32
  half = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a16, b16, half);
  brain = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a_brain, b_brain, brain);
  whole = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, words(a8), true, words(b8), whole, false);
#elif defined(__GFX11__)
  half = __builtin_amdgcn_wmma_f32_16x16x16_f16_w64(a16, b16, half);
  brain = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w64(a_brain, b_brain, brain);
  whole = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w64(true, words(a8), true, words(b8), whole, false);
#elif defined(__GFX12__)
  half = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a16, b16, half);
  brain = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a_brain, b_brain, brain);
  whole = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, words(a8), true, words(b8), whole, false);
#elif defined(__GFX9__)
  half = __builtin_amdgcn_mfma_f32_16x16x16f16(a16, b16, half, 0, 0, 0);
  brain = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a_brain, b_brain, brain, 0, 0, 0);
#ifdef __gfx942__
  whole = __builtin_amdgcn_mfma_i32_16x16x32_i8(u32(words(a8)[0]), u32(words(b8)[0]), whole, 0, 0, 0);
#else
  whole = __builtin_amdgcn_mfma_i32_16x16x16i8(words(a8)[0], words(b8)[0], whole, 0, 0, 0);
#endif
#endif
#pragma unroll
  for (int index = 0; index < kResults; ++index) {
    int* out = products + row(index) * 16 + line;
    out[0] = int(half[index]);
    out[256] = int(brain[index]);
    out[512] = whole[index];
  }
}
