// NVIDIA's own host generators are the reference. Both libraries are opened privately, side by side.
#include <curand.h>
#include <curand_discrete.h>
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "fixtures.h"

namespace {

void* our_curand() {
  static void* const library = dlopen(OUR_CURAND, RTLD_NOW);
  return library;
}

void* nvidia_curand() {
  static void* const library = dlopen(REFERENCE_CURAND, RTLD_NOW);
  return library;
}

void* curand_symbol(void* library, const char* name) {
  REQUIRE(library != nullptr);
  return dlsym(library, name);
}

#define CURAND(library, name) \
  reinterpret_cast<decltype(&curand##name)>(curand_symbol(library, "curand" #name))

enum class Draw { kBits, kLongBits, kFloat, kDouble, kNormal, kNormalDouble, kLog, kLogDouble, kPoisson };

struct Drawn {
  curandStatus_t status;
  std::vector<long double> values;
};

class RandomGenerator {
 public:
  RandomGenerator(void* from, curandRngType_t type, bool on_host) : library(from), on_host_(on_host) {
    OK((on_host ? CURAND(library, CreateGeneratorHost) : CURAND(library, CreateGenerator))(&handle, type));
  }
  RandomGenerator(const RandomGenerator&) = delete;
  RandomGenerator& operator=(const RandomGenerator&) = delete;
  ~RandomGenerator() { CURAND(library, DestroyGenerator)(handle); }

  Drawn draw(Draw kind, size_t count, double mean = 0.5) {
    switch (kind) {
      case Draw::kBits: return fill(CURAND(library, Generate), count);
      case Draw::kLongBits: return fill(CURAND(library, GenerateLongLong), count);
      case Draw::kFloat: return fill(CURAND(library, GenerateUniform), count);
      case Draw::kDouble: return fill(CURAND(library, GenerateUniformDouble), count);
      case Draw::kNormal: return fill(CURAND(library, GenerateNormal), count, -1.f, 2.f);
      case Draw::kNormalDouble: return fill(CURAND(library, GenerateNormalDouble), count, -1., 2.);
      case Draw::kLog: return fill(CURAND(library, GenerateLogNormal), count, 1.f, 0.5f);
      case Draw::kLogDouble: return fill(CURAND(library, GenerateLogNormalDouble), count, 1., 0.5);
      default: return fill(CURAND(library, GeneratePoisson), count, mean);
    }
  }

  void* library;
  curandGenerator_t handle = nullptr;

 private:
  // With one element to spare, which must stay zero.
  template <class T, class... Parameters>
  Drawn fill(curandStatus_t (*generate)(curandGenerator_t, T*, size_t, Parameters...), size_t count,
             Parameters... parameters) {
    std::vector<T> values(count + 1);
    const DeviceArray<T> on_device(values);
    const curandStatus_t status =
        generate(handle, on_host_ ? values.data() : on_device.get(), count, parameters...);
    if (!on_host_) values = on_device.read();
    return {status, {values.begin(), values.end()}};
  }

  bool on_host_;
};

// NVIDIA's generator, and ours on the host and on the GPU, in step.
class RandomTrio {
 public:
  explicit RandomTrio(curandRngType_t type)
      : generators_{{nvidia_curand(), type, true}, {our_curand(), type, true}, {our_curand(), type, false}} {}

  template <class Value>
  void set(const char* name, Value value) {
    CAPTURE(name, value);
    std::set<int> statuses;
    for (RandomGenerator& generator : generators_)
      statuses.insert(reinterpret_cast<int (*)(curandGenerator_t, Value)>(
          curand_symbol(generator.library, name))(generator.handle, value));
    CHECK(statuses.size() == 1);
  }

  // Only what goes through a logarithm and a sine may differ, by their rounding.
  void compare(Draw kind, size_t count, double mean = 0.5) {
    const double tolerance = kind == Draw::kNormal || kind == Draw::kLog               ? 1e-5
                             : kind == Draw::kNormalDouble || kind == Draw::kLogDouble ? 2e-14
                                                                                       : 0;
    const Drawn expected = generators_[0].draw(kind, count, mean);
    for (const int which : {1, 2}) {
      const Drawn found = generators_[which].draw(kind, count, mean);
      size_t index = 0;
      while (index < count && std::abs(found.values[index] - expected.values[index]) <=
                                  tolerance * (1 + std::abs(expected.values[index])))
        ++index;
      CAPTURE(which, kind, count, mean, index, found.values[index], expected.values[index]);
      CHECK(found.status == expected.status);
      CHECK(index == count);
      CHECK(found.values[count] == 0);
    }
  }

  void compare_each_distribution(size_t count) {
    for (int kind = 0; kind < static_cast<int>(Draw::kPoisson); ++kind)
      compare(static_cast<Draw>(kind), count);
    for (const double mean : {0.5, 9.5, 100.0, 1999.0, 2000.0, 400001.0})
      compare(Draw::kPoisson, count, mean);
  }

 private:
  RandomGenerator generators_[3];
};

constexpr const char* kSetSeed = "curandSetPseudoRandomGeneratorSeed";
constexpr const char* kSetOffset = "curandSetGeneratorOffset";
constexpr const char* kSetOrdering = "curandSetGeneratorOrdering";

// The lanes come round at `round` draws.
void compare_pseudorandom(curandRngType_t type, curandOrdering_t ordering, uint64_t round) {
  CAPTURE(type, ordering);
  RandomTrio trio(type);
  trio.set(kSetOrdering, ordering);
  trio.set(kSetSeed, 0x123456789abcdef0ULL);
  trio.set(kSetOffset, (uint64_t{0x5a5a5a5a5a5} + 1) * round - 301);
  trio.compare_each_distribution(70);
  trio.compare_each_distribution(3);
  if (round == 4096) trio.compare_each_distribution(5002);
}

}  // namespace

TEST_CASE("the reference is NVIDIA's cuRAND, and the other is Transom's", "[curand]") {
  RandomGenerator ours(our_curand(), CURAND_RNG_PSEUDO_XORWOW, false);
  CHECK(ours.draw(Draw::kBits, 1).status == CURAND_STATUS_SUCCESS);
  CHECK(CURAND(our_curand(), Generate) != CURAND(nvidia_curand(), Generate));
}

// The loader's path has NVIDIA's library, unless TRANSOM_CURAND is `off`.
TEST_CASE("what rests on NVIDIA's tables comes from its library", "[curand]") {
  RandomTrio twister(CURAND_RNG_PSEUDO_MTGP32);
  twister.set(kSetSeed, 0x123456789abcdef0ULL);
  twister.set(kSetOffset, uint64_t{1});
  twister.compare_each_distribution(70);
  for (const curandRngType_t type :
       {CURAND_RNG_QUASI_SOBOL64, CURAND_RNG_QUASI_SCRAMBLED_SOBOL32, CURAND_RNG_QUASI_SCRAMBLED_SOBOL64}) {
    CAPTURE(type);
    RandomTrio trio(type);
    trio.set("curandSetQuasiRandomGeneratorDimensions", 40);
    trio.set(kSetOffset, uint64_t{12345});
    trio.compare_each_distribution(40 * 3);
  }
}

TEST_CASE("MTGP32 is refused without NVIDIA's library", "[.alone]") {
  curandGenerator_t generator = nullptr;
  CHECK(CURAND(our_curand(), CreateGeneratorHost)(&generator, CURAND_RNG_PSEUDO_MTGP32) ==
        CURAND_STATUS_TYPE_ERROR);
}

TEST_CASE("pseudorandom generators give NVIDIA's sequences", "[curand]") {
  compare_pseudorandom(CURAND_RNG_PSEUDO_DEFAULT, CURAND_ORDERING_PSEUDO_DEFAULT, 4096);
  compare_pseudorandom(CURAND_RNG_PSEUDO_XORWOW, CURAND_ORDERING_PSEUDO_SEEDED, 4096);
  compare_pseudorandom(CURAND_RNG_PSEUDO_MRG32K3A, CURAND_ORDERING_PSEUDO_LEGACY, 4096);
  compare_pseudorandom(CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_ORDERING_PSEUDO_BEST, 4 * 65536);
}

// NVIDIA's host generator is slow to seed this many lanes.
TEST_CASE("the widest orderings give NVIDIA's sequences through whole rounds", "[curand][.long]") {
  for (const curandRngType_t type : {CURAND_RNG_PSEUDO_MRG32K3A, CURAND_RNG_PSEUDO_PHILOX4_32_10}) {
    CAPTURE(type);
    RandomTrio trio(type);
    trio.set(kSetOffset, uint64_t{1000001});
    for (const Draw kind : {Draw::kDouble, Draw::kBits, Draw::kNormalDouble, Draw::kPoisson, Draw::kFloat})
      trio.compare(kind, 270002);
  }
}

TEST_CASE("MT19937 starts as the standard one, and jumps to NVIDIA's lanes", "[curand]") {
  std::vector<uint32_t> standard(624);
  std::ranges::generate(standard, std::mt19937(5));
  RandomGenerator generator(our_curand(), CURAND_RNG_PSEUDO_MT19937, false);
  OK(CURAND(our_curand(), SetPseudoRandomGeneratorSeed)(generator.handle, 5));
  const std::vector<long double> first = generator.draw(Draw::kBits, 3).values;
  const std::vector<long double> next = generator.draw(Draw::kBits, 14).values;
  CHECK((first[0] == standard[0] && first[1] == standard[113] && next[4] == standard[567]));
  // From NVIDIA's host generator, which is too slow to start for this test.
  CHECK((next[5] == 2501240933 && next[13] == 1105429757));
}

TEST_CASE("MT19937 gives NVIDIA's sequence", "[curand][.long]") {
  RandomTrio trio(CURAND_RNG_PSEUDO_MT19937);
  for (const int ordering : {100, 103}) trio.set(kSetOrdering, ordering);
  trio.set(kSetOffset, uint64_t{1});
  trio.set(kSetSeed, 0x123456789abcdef0ULL);
  trio.compare_each_distribution(21);
  trio.compare(Draw::kBits, 8192 * 640);
  trio.set(kSetSeed, uint64_t{0});
  trio.compare(Draw::kBits, 100);
}

TEST_CASE("a new seed or ordering keeps the position", "[curand]") {
  RandomTrio trio(CURAND_RNG_PSEUDO_XORWOW);
  trio.compare(Draw::kNormal, 10);
  trio.set(kSetSeed, uint64_t{8});
  trio.compare(Draw::kBits, 5);
  for (const int ordering : {102, 201, 5}) trio.set(kSetOrdering, ordering);
  trio.set("curandSetQuasiRandomGeneratorDimensions", 2);
  trio.compare(Draw::kBits, 5);
  trio.compare(Draw::kBits, 0);
}

TEST_CASE("Sobol generators give NVIDIA's points in 32 dimensions", "[curand]") {
  for (const curandRngType_t type : {CURAND_RNG_QUASI_SOBOL32, CURAND_RNG_QUASI_SOBOL64}) {
    CAPTURE(type);
    RandomTrio trio(type);
    trio.compare_each_distribution(5);
    for (const int dimensions : {0, 20001, 32})
      trio.set("curandSetQuasiRandomGeneratorDimensions", dimensions);
    trio.set(kSetSeed, uint64_t{1});
    trio.set(kSetOffset,
             type == CURAND_RNG_QUASI_SOBOL32 ? uint64_t{0xaaaaaaaa} : uint64_t{0xaaaaaaaaaaaaaaaa});
    trio.compare_each_distribution(32 * 9);
    trio.compare(Draw::kFloat, 33);
  }
}

TEST_CASE("every Sobol dimension puts one point in each interval", "[.alone]") {
  constexpr size_t kDimensions = 200, kPoints = 64;
  for (const curandRngType_t type : {CURAND_RNG_QUASI_SOBOL64, CURAND_RNG_QUASI_SCRAMBLED_SOBOL32}) {
    RandomGenerator generator(our_curand(), type, true);
    OK(CURAND(our_curand(), SetQuasiRandomGeneratorDimensions)(generator.handle, kDimensions));
    OK(CURAND(our_curand(), SetGeneratorOffset)(generator.handle, kPoints << 20));
    const std::vector<long double> values = generator.draw(Draw::kDouble, kDimensions * kPoints).values;
    std::set<size_t> cells;
    for (size_t index = 0; index < kDimensions * kPoints; ++index)
      cells.insert(index / kPoints * kPoints + static_cast<size_t>(values[index] * kPoints));
    CHECK(cells.size() == kDimensions * kPoints);
  }
}

TEST_CASE("the direction vectors of 32 dimensions are NVIDIA's", "[.alone]") {
  curandDirectionVectors64_t *found = nullptr, *expected = nullptr;
  OK(CURAND(our_curand(), GetDirectionVectors64)(&found, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
  OK(CURAND(nvidia_curand(), GetDirectionVectors64)(&expected, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
  for (int dimension = 0; dimension < 32; ++dimension)
    CHECK(std::ranges::equal(found[dimension], expected[dimension]));
  CHECK(found[19999][63] % 2 == 1);
}

TEST_CASE("a graph draws new numbers each time that it runs", "[curand]") {
  RandomGenerator reference(nvidia_curand(), CURAND_RNG_PSEUDO_XORWOW, true);
  RandomGenerator generator(our_curand(), CURAND_RNG_PSEUDO_XORWOW, false);
  const DeviceArray<unsigned> out(std::vector<unsigned>(4096));
  OK(CURAND(our_curand(), GenerateSeeds)(generator.handle));
  const auto replay = captured([&](cudaStream_t stream) {
    OK(CURAND(our_curand(), SetStream)(generator.handle, stream));
    OK(CURAND(our_curand(), Generate)(generator.handle, out.get(), 4096));
  });
  for (int run = 0; run < 2; ++run) {
    replay();
    CHECK(out.read()[4095] == reference.draw(Draw::kBits, 4096).values[4095]);
  }
}

TEST_CASE("a discrete distribution holds Poisson's probabilities", "[curand]") {
  const auto fetch = []<class T>(const T* address) {
    T value{};
    OK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
    return value;
  };
  curandDiscreteDistribution_t distribution = nullptr;
  OK(CURAND(our_curand(), CreatePoissonDistribution)(3, &distribution));
  REQUIRE(fetch(distribution).method == CURAND_M2);
  const curandDistributionM2Shift_st shifted = fetch(fetch(distribution).M2);
  const curandHistogramM2_st histogram = fetch(shifted.histogram);
  std::vector<double> probabilities(shifted.shift + shifted.length);
  for (unsigned column = 0; column < shifted.length; ++column) {
    const double limit = fetch(histogram.V + column);
    probabilities.at(shifted.shift + column) += limit - 1.0 * column / shifted.length;
    probabilities.at(shifted.shift + fetch(histogram.K + column)) += (column + 1.0) / shifted.length - limit;
  }
  for (int count = 0; count < 20; ++count)
    CHECK(std::abs(probabilities[count] - std::pow(3, count) * std::exp(-3) / std::tgamma(count + 1)) <
          1e-13);
  OK(CURAND(our_curand(), DestroyDistribution)(distribution));
  CHECK(CURAND(our_curand(), DestroyDistribution)(distribution) == CURAND_STATUS_NOT_INITIALIZED);
}
