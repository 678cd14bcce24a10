#include <cufftXt.h>
#include <fftw3.h>
#include <nvrtc.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "fixtures.h"

namespace {

using Longs = std::vector<long long>;

enum class FftKind { kForward, kInverse, kFromReal, kToReal };
constexpr FftKind kFftKinds[] = {FftKind::kForward, FftKind::kInverse, FftKind::kFromReal, FftKind::kToReal};

// With no extents, the basic layout.
struct FftLayout {
  Longs extents;
  long long stride = 1, distance = 0;

  long long* embedding() { return extents.empty() ? nullptr : extents.data(); }
};

struct FftCase {
  FftKind kind;
  Longs lengths;
  long long batch = 1;
  bool in_place = false;
  FftLayout in, out;

  bool is_complex() const { return kind == FftKind::kForward || kind == FftKind::kInverse; }

  Longs shape(bool is_real) const {
    Longs result = lengths;
    if (!is_real && !is_complex()) result.back() = result.back() / 2 + 1;
    return result;
  }

  // Where each real number of a dense array lies in `layout`, by the formulas of cuFFT's manual.
  std::vector<size_t> places(FftLayout layout, bool is_real) const {
    if (layout.extents.empty()) {
      layout = {shape(is_real), 1, 1};
      if (is_real && in_place) layout.extents.back() = 2 * shape(false).back();
      for (const long long extent : layout.extents) layout.distance *= extent;
    }
    std::vector<size_t> within{0}, result;
    for (size_t axis = 0; axis < lengths.size(); ++axis) {
      const long long count = shape(is_real)[axis];
      std::vector<size_t> longer;
      for (const size_t place : within)
        for (long long index = 0; index < count; ++index)
          longer.push_back(place * layout.extents[axis] + index);
      within = longer;
    }
    const size_t width = is_real ? 1 : 2;
    for (long long signal = 0; signal < batch; ++signal)
      for (const size_t place : within)
        for (size_t part = 0; part < width; ++part)
          result.push_back((signal * layout.distance + place * layout.stride) * width + part);
    return result;
  }

  std::vector<double> by_fftw(std::vector<double> input) const {
    const std::vector<int> n(lengths.begin(), lengths.end());
    const int rank = n.size(), count = batch;
    const int in_size = input.size() / batch, out_size = places({}, kind == FftKind::kToReal).size() / batch;
    std::vector<double> output(out_size * batch);
    auto* from = reinterpret_cast<fftw_complex*>(input.data());
    auto* to = reinterpret_cast<fftw_complex*>(output.data());
    fftw_plan plan = nullptr;
    if (is_complex()) {
      plan = fftw_plan_many_dft(rank, n.data(), count, from, nullptr, 1, in_size / 2, to, nullptr, 1,
                                out_size / 2, kind == FftKind::kForward ? FFTW_FORWARD : FFTW_BACKWARD,
                                FFTW_ESTIMATE);
    } else if (kind == FftKind::kFromReal) {
      plan = fftw_plan_many_dft_r2c(rank, n.data(), count, input.data(), nullptr, 1, in_size, to, nullptr, 1,
                                    out_size / 2, FFTW_ESTIMATE);
    } else {
      plan = fftw_plan_many_dft_c2r(rank, n.data(), count, from, nullptr, 1, in_size / 2, output.data(),
                                    nullptr, 1, out_size, FFTW_ESTIMATE);
    }
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    return output;
  }
};

template <class T>
std::vector<T> signal_of(size_t count) {
  std::mt19937 random(count);
  std::vector<T> values(count);
  for (T& value : values) value = std::uniform_real_distribution<T>(-1, 1)(random);
  return values;
}

// The error's norm as a multiple of the result's, in units of the type's epsilon.
template <class T>
double epsilons_apart(const std::vector<T>& found, const std::vector<double>& expected) {
  double error = 0, norm = 0;
  for (size_t index = 0; index < expected.size(); ++index) {
    error += std::pow(found[index] - expected[index], 2);
    norm += std::pow(expected[index], 2);
  }
  return std::sqrt(error / norm) / std::numeric_limits<T>::epsilon();
}

constexpr double kMaxEpsilons = 6;

template <class T>
void check_fft_in(FftCase test, cudaDataType real, cudaDataType complex) {
  CAPTURE(sizeof(T), test.kind, test.lengths, test.batch, test.in_place, test.in.extents, test.in.stride,
          test.in.distance, test.out.extents, test.out.stride, test.out.distance);
  const bool real_in = test.kind == FftKind::kFromReal, real_out = test.kind == FftKind::kToReal;
  const std::vector<size_t> from = test.places(test.in, real_in), to = test.places(test.out, real_out);
  const std::vector<T> before = signal_of<T>(std::max(from.back(), to.back()) + 8);
  const DeviceArray<T> in(before), other(before);
  const DeviceArray<T>& out = test.in_place ? in : other;

  cufftHandle plan = 0;
  size_t work_size = 0;
  OK(cufftCreate(&plan));
  OK(cufftSetAutoAllocation(plan, 0));
  OK(cufftXtMakePlanMany(plan, test.lengths.size(), test.lengths.data(), test.in.embedding(), test.in.stride,
                         test.in.distance, real_in ? real : complex, test.out.embedding(), test.out.stride,
                         test.out.distance, real_out ? real : complex, test.batch, &work_size, complex));
  const DeviceArray<T> work(std::vector<T>(work_size / sizeof(T) + 1, 7));
  OK(cufftSetWorkArea(plan, work.get()));
  OK(cufftXtExec(plan, in.get(), out.get(), test.kind == FftKind::kInverse ? CUFFT_INVERSE : CUFFT_FORWARD));
  OK(cufftDestroy(plan));

  std::vector<double> input;
  input.reserve(from.size());
  for (const size_t place : from) input.push_back(before[place]);
  std::vector<T> after = out.read(), output;
  for (const size_t place : to) output.push_back(std::exchange(after[place], before[place]));
  CHECK(epsilons_apart(output, test.by_fftw(input)) < kMaxEpsilons);
  CHECK(work.read().back() == 7);
  if (test.in_place) return;
  CHECK((after == before));
  if (!real_out) CHECK((in.read() == before));
}

void check_fft(const FftCase& test, bool is_double) {
  if (is_double) {
    check_fft_in<double>(test, CUDA_R_64F, CUDA_C_64F);
  } else {
    check_fft_in<float>(test, CUDA_R_32F, CUDA_C_32F);
  }
}

// Up to 3 axes, with gaps between elements, rows and signals, or with the signals interleaved.
FftCase random_fft(std::mt19937& random, long long longest) {
  const auto pick = [&](long long most) { return 1 + static_cast<long long>(random() % most); };
  FftCase test{kFftKinds[random() % 4], Longs(pick(3)), pick(3), pick(2) == 1};
  for (long long& length : test.lengths) length = pick(std::pow(longest, 1.0 / test.lengths.size()));
  if (pick(3) == 1) return test;
  for (FftLayout* layout : {&test.in, &test.out}) {
    layout->extents = test.shape(test.kind == (layout == &test.in ? FftKind::kFromReal : FftKind::kToReal));
    const bool interleaved = pick(3) == 1;
    layout->distance = layout->stride = interleaved ? test.batch : pick(2);
    for (long long& extent : layout->extents) layout->distance *= extent += pick(3) - 1;
    if (interleaved) layout->distance = 1;
  }
  return test;
}

}  // namespace

TEST_CASE("cuFFT agrees with FFTW for every radix, and for lengths that have none", "[cufft]") {
  for (const long long length : {1, 2, 3, 8, 14, 17, 22, 34, 60, 65, 256, 1001})
    for (const FftKind kind : kFftKinds)
      for (const bool is_double : {false, true}) check_fft({kind, {length}, 3, length % 3 == 2}, is_double);
}

TEST_CASE("cuFFT takes long axes in several passes", "[cufft]") {
  for (const FftKind kind : kFftKinds) {
    check_fft({kind, {4096}}, false);
    check_fft({kind, {4620}, 2, true}, true);
    check_fft({kind, {1031}}, true);
    check_fft({kind, {540, 3}}, true);
  }
}

TEST_CASE("cuFFT follows random layouts, and writes nothing between their elements", "[cufft]") {
  std::mt19937 random(1);
  for (int round = 0; round < 80; ++round) check_fft(random_fft(random, 700), round % 2 == 0);
}

TEST_CASE("cuFFT agrees with FFTW on large problems", "[cufft][.long]") {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) check_fft(random_fft(random, 12000), round % 2 == 0);
  check_fft({FftKind::kForward, {270000}}, true);
  check_fft({FftKind::kToReal, {131101}}, true);
}

TEST_CASE("a plan can be made and run while its stream is captured", "[cufft]") {
  const FftCase test{FftKind::kFromReal, {3, 4, 19}};
  const std::vector<float> signal = signal_of<float>(3 * 4 * 19);
  const std::vector<float> zeros(3 * 4 * 10 * 2);
  const DeviceArray<float> in(signal), out(zeros);
  cufftHandle plan = 0;
  const auto replay = captured([&](cudaStream_t stream) {
    OK(cufftPlan3d(&plan, 3, 4, 19, CUFFT_R2C));
    OK(cufftSetStream(plan, stream));
    OK(cufftExecR2C(plan, in.get(), reinterpret_cast<cufftComplex*>(out.get())));
  });
  CHECK((out.read() == zeros));
  replay();
  CHECK(epsilons_apart(out.read(), test.by_fftw({signal.begin(), signal.end()})) < kMaxEpsilons);
  OK(cufftDestroy(plan));
}

TEST_CASE("cuFFT transforms halves", "[cufft]") {
  for (const bool in_place : {false, true}) {
    FftCase test{FftKind::kFromReal, {4, 16}, 2, in_place};
    const std::vector<size_t> from = test.places({}, true), to = test.places({}, false);
    const std::vector<float> signal = signal_of<float>(to.size());
    std::vector<_Float16> before(signal.size());
    std::ranges::transform(signal, before.begin(), [](float value) { return static_cast<_Float16>(value); });
    const DeviceArray<_Float16> in(before), other(before);
    cufftHandle plan = 0;
    size_t size = 0;
    OK(cufftCreate(&plan));
    OK(cufftXtMakePlanMany(plan, 2, test.lengths.data(), nullptr, 1, 0, CUDA_R_16F, nullptr, 1, 0, CUDA_C_16F,
                           2, &size, CUDA_C_16F));
    OK(cufftXtExec(plan, in.get(), (in_place ? in : other).get(), CUFFT_FORWARD));
    OK(cufftDestroy(plan));
    std::vector<double> input;
    std::ranges::transform(from, std::back_inserter(input), [&](size_t place) { return before[place]; });
    const std::vector<_Float16> after = (in_place ? in : other).read();
    // A half has 13 bits fewer than a float.
    CHECK(epsilons_apart(std::vector<float>(after.begin(), after.end()), test.by_fftw(input)) < (1 << 13));
  }
}

TEST_CASE("cuFFT calls back to load and to store", "[cufft]") {
  const char* source = R"(
      namespace filter {
      __device__ float2 load(void* in, unsigned long long at, void* gain, void*) {
        return {static_cast<short*>(in)[at] * *static_cast<float*>(gain), 0};
      }}
      extern "C" __device__ void power(void* out, unsigned long long at, float2 value, void*, void*) {
        static_cast<float*>(out)[at] = value.x * value.x + value.y * value.y;
      })";
  const char* options[] = {"-arch=compute_80", "-dlto", "-rdc=true"};
  nvrtcProgram program = nullptr;
  size_t size = 0;
  OK(nvrtcCreateProgram(&program, source, "callbacks.cu", 0, nullptr, nullptr));
  OK(nvrtcCompileProgram(program, 3, options));
  OK(nvrtcGetLTOIRSize(program, &size));
  std::vector<char> code(size);
  OK(nvrtcGetLTOIR(program, code.data()));
  OK(nvrtcDestroyProgram(&program));

  const std::vector<short> samples{3, -1, 4, 1, -5, 9, 2, 6, -5, 3, 5, 8};
  const DeviceArray<short> in(samples);
  const DeviceArray<float> out(std::vector<float>(samples.size())), gain({0.5F});
  void* information = gain.get();
  cufftHandle plan = 0;
  OK(cufftCreate(&plan));
  CHECK(cufftXtSetJITCallback(plan, "absent", code.data(), code.size(), CUFFT_CB_LD_COMPLEX, nullptr) ==
        CUFFT_NVJITLINK_FAILURE);
  OK(cufftXtSetJITCallback(plan, "filter::load", code.data(), code.size(), CUFFT_CB_LD_COMPLEX,
                           &information));
  OK(cufftXtSetJITCallback(plan, "power", code.data(), code.size(), CUFFT_CB_ST_COMPLEX, nullptr));
  OK(cufftMakePlan1d(plan, 6, CUFFT_C2C, 2, &size));
  OK(cufftXtExec(plan, in.get(), out.get(), CUFFT_FORWARD));
  std::vector<double> input, powers;
  for (const short sample : samples) input.insert(input.end(), {sample * 0.5, 0});
  const std::vector<double> spectrum = FftCase{FftKind::kForward, {6}, 2}.by_fftw(input);
  for (size_t index = 0; index < spectrum.size(); index += 2)
    powers.push_back(std::pow(std::hypot(spectrum[index], spectrum[index + 1]), 2));
  CHECK(epsilons_apart(out.read(), powers) < kMaxEpsilons);
  OK(cufftDestroy(plan));
}

TEST_CASE("cuFFT refuses what it cannot do", "[cufft]") {
  const DeviceArray<cufftComplex> data(std::vector<cufftComplex>(17));
  cufftHandle plan = 0;
  size_t size = 0, estimate = 0;
  CHECK(cufftPlan1d(&plan, 0, CUFFT_C2C, 1) == CUFFT_INVALID_SIZE);
  CHECK(cufftPlan2d(&plan, 4, 4, static_cast<cufftType>(0)) == CUFFT_INVALID_TYPE);
  CHECK(cufftEstimate3d(1 << 20, 1 << 20, 2, CUFFT_C2C, &size) == CUFFT_INVALID_SIZE);
  OK(cufftCreate(&plan));
  CHECK(cufftExecC2C(plan, data.get(), data.get(), CUFFT_FORWARD) == CUFFT_INVALID_PLAN);
  OK(cufftSetAutoAllocation(plan, 0));
  OK(cufftMakePlan1d(plan, 17, CUFFT_C2C, 1, &size));
  OK(cufftEstimate1d(17, CUFFT_C2C, 1, &estimate));
  CHECK(estimate == size);
  CHECK(cufftExecC2C(plan, data.get(), data.get(), CUFFT_FORWARD) == CUFFT_NO_WORKSPACE);
  CHECK(cufftExecC2C(plan, data.get(), data.get(), 0) == CUFFT_INVALID_VALUE);
  CHECK(cufftExecC2C(plan, nullptr, data.get(), CUFFT_FORWARD) == CUFFT_INVALID_VALUE);
  CHECK(cufftExecR2C(plan, &data.get()->x, data.get()) == CUFFT_INVALID_VALUE);
  CHECK(cufftXtSetGPUs(plan, 2, nullptr) == CUFFT_NOT_SUPPORTED);
  OK(cufftDestroy(plan));
  CHECK(cufftDestroy(plan) == CUFFT_INVALID_PLAN);
}
