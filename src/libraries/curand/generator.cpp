#include "libraries/curand/generator.h"

#include <cmath>

#include "libraries/curand/seeding.h"
#include "libraries/curand/sobol.h"
#include "support/arithmetic.h"

namespace transom::curand {
namespace {

constexpr const char* kNoLongWords = "only a 64-bit Sobol generator gives 64-bit integers";

void require_type(bool condition, const char* cause) {
  if (!condition) maths::fail_with(CURAND_STATUS_TYPE_ERROR, cause);
}

void require_multiple(int64_t count, int64_t divisor, const char* cause) {
  if (count % divisor != 0) maths::fail_with(CURAND_STATUS_LENGTH_NOT_MULTIPLE, cause);
}

}  // namespace

Generator::Generator(curandRngType_t type, bool on_host) : type_(type), on_host_(on_host) {
  switch (type) {
    case CURAND_RNG_PSEUDO_DEFAULT:
    case CURAND_RNG_PSEUDO_XORWOW: state_ = std::vector<Lane<Xorwow>>(); break;
    case CURAND_RNG_PSEUDO_MRG32K3A: state_ = std::vector<Lane<Mrg32k3a>>(); break;
    case CURAND_RNG_PSEUDO_PHILOX4_32_10: state_ = std::vector<Lane<Philox>>(); break;
    case CURAND_RNG_PSEUDO_MT19937: state_ = std::vector<Twister>(); break;
    case CURAND_RNG_QUASI_DEFAULT:
    case CURAND_RNG_QUASI_SOBOL32:
    case CURAND_RNG_QUASI_SCRAMBLED_SOBOL32: state_ = std::vector<uint32_t>(); break;
    case CURAND_RNG_QUASI_SOBOL64:
    case CURAND_RNG_QUASI_SCRAMBLED_SOBOL64: state_ = std::vector<uint64_t>(); break;
    case CURAND_RNG_PSEUDO_MTGP32: original_.emplace(type); break;
    default: require_type(false, "the generator's type is unknown");
  }
  if (!on_host) stubs::require_context();
}

void Generator::set_stream(CUstream stream) {
  const std::lock_guard lock(mutex_);
  stream_ = stream;
}

void Generator::set_seed(uint64_t seed) {
  require_type(!is_quasi(), "a quasirandom generator has no seed");
  const std::lock_guard lock(mutex_);
  if (original_)
    return check_original(TRANSOM_ORIGINAL_CURAND(SetPseudoRandomGeneratorSeed)(original_->handle(), seed));
  seed_ = seed;
  is_prepared_ = false;
}

void Generator::set_offset(uint64_t offset) {
  require_type(!is_twister(), "MT19937 takes no offset");
  const std::lock_guard lock(mutex_);
  if (original_)
    return check_original(TRANSOM_ORIGINAL_CURAND(SetGeneratorOffset)(original_->handle(), offset));
  position_ = offset;
  is_prepared_ &= is_quasi();
}

void Generator::set_ordering(curandOrdering_t ordering) {
  const std::lock_guard lock(mutex_);
  require(is_quasi() == (ordering == CURAND_ORDERING_QUASI_DEFAULT), "the ordering is for another generator");
  if (is_quasi()) return;
  if (original_) {
    // The host generator has no dynamic ordering, which elsewhere is the default one too.
    const bool is_dynamic = ordering == CURAND_ORDERING_PSEUDO_DYNAMIC && !on_host_;
    return check_original(TRANSOM_ORIGINAL_CURAND(SetGeneratorOrdering)(
        original_->handle(), is_dynamic ? CURAND_ORDERING_PSEUDO_DEFAULT : ordering));
  }
  require(ordering >= CURAND_ORDERING_PSEUDO_BEST && ordering <= CURAND_ORDERING_PSEUDO_DYNAMIC,
          "the ordering is unknown");
  require(
      ordering != CURAND_ORDERING_PSEUDO_SEEDED || std::holds_alternative<std::vector<Lane<Xorwow>>>(state_),
      "only XORWOW has the seeded ordering");
  require(ordering != CURAND_ORDERING_PSEUDO_DYNAMIC || !on_host_,
          "the dynamic ordering is only for the GPU");
  require(!is_twister() || ordering == CURAND_ORDERING_PSEUDO_DEFAULT ||
              ordering == CURAND_ORDERING_PSEUDO_LEGACY,
          "MT19937 has only the default ordering");
  ordering_ = ordering;
  is_prepared_ &= is_twister();
}

void Generator::set_dimensions(uint32_t dimensions) {
  require_type(is_quasi(), "a pseudorandom generator has no dimensions");
  require(dimensions >= 1 && dimensions <= kMaxSobolDimensions, "the dimensions are not from 1 to 20,000");
  const std::lock_guard lock(mutex_);
  dimensions_ = dimensions;
  is_prepared_ = false;
}

void Generator::generate_seeds() {
  const std::lock_guard lock(mutex_);
  if (original_) return check_original(TRANSOM_ORIGINAL_CURAND(GenerateSeeds)(original_->handle()));
  std::visit([&](auto& state) { prepare(state); }, state_);
}

// The memory on both sides stays where it is if it can, since a captured graph may point to it.
template <class Element>
Element* Generator::prepare(std::vector<Element>& state) {
  if (!is_prepared_) {
    std::vector<Element> fresh;
    if constexpr (std::is_integral_v<Element>) {
      fresh = sobol_table<Element>(dimensions_, type_ == CURAND_RNG_QUASI_SCRAMBLED_SOBOL32 ||
                                                    type_ == CURAND_RNG_QUASI_SCRAMBLED_SOBOL64);
    } else {
      using Engine = decltype(Element::engine);
      fresh = seeded_lanes<Engine>(seed_, ordering_, position_ / Engine::kWords);
    }
    state.assign(fresh.begin(), fresh.end());
    if (!on_host_) {
      const size_t bytes = state.size() * sizeof(Element);
      if (bytes > device_bytes_) {
        device_state_ = maths::DeviceMemory(bytes);
        device_bytes_ = bytes;
      }
      maths::copy_bytes(stream_, device_state_.as<void>(), state.data(), bytes);
    }
    is_prepared_ = true;
  }
  return on_host_ ? state.data() : device_state_.as<Element>();
}

// A jump is slow, so a lane is only made once `count` more words reach it. The last lane is yet to be used.
Twister* Generator::prepare(std::vector<Twister>& lanes, uint64_t count) {
  if (lanes.empty()) {
    lanes.reserve(Twister::kLanes + 1);
    if (!on_host_) device_state_ = maths::DeviceMemory(Twister::kLanes * sizeof(Twister));
  }
  if (!is_prepared_) {
    lanes.assign(1, Twister::seeded(seed_));
    position_ = 0;
    is_prepared_ = true;
  }
  const size_t used = lanes.size() - 1;
  const size_t needed =
      std::min<uint64_t>(divide_up(position_ + count, Twister::kRowLength), Twister::kLanes);
  while (lanes.size() <= needed) lanes.push_back(lanes.back().jumped());
  if (on_host_) return lanes.data();
  if (needed > used)
    maths::copy_bytes(stream_, device_state_.as<Twister>() + used, &lanes[used],
                      (needed - used) * sizeof(Twister));
  return device_state_.as<Twister>();
}

template <class Kernel>
void Generator::run(const Kernel& kernel) const {
  if (!on_host_) return maths::launch(stream_, maths::cover(kernel.threads()), kernel);
  for (int64_t thread = 0; thread < kernel.threads(); ++thread) kernel.run_thread(thread);
}

template <class Engine, class Distribution>
void Generator::draw(std::vector<Lane<Engine>>& lanes, const Distribution& distribution,
                     typename Distribution::Value* out, int64_t count) {
  if constexpr (std::is_same_v<Distribution, Bits<uint64_t>>) {
    require_type(false, kNoLongWords);
  } else {
    constexpr int kValuesPerPosition = Engine::kWords == 1 ? Distribution::kCount : 1;
    require_multiple(count, kValuesPerPosition, "this generator makes normal numbers in pairs");
    if (count == 0) return;
    Lane<Engine>* const first = prepare(lanes);
    const auto lane_count = static_cast<uint32_t>(lanes.size());
    run(DrawFromLanes<Engine, Distribution>{
        first, lane_count, static_cast<uint32_t>(position_ / Engine::kWords % lane_count),
        static_cast<int64_t>(position_ % Engine::kWords), out, count, distribution});
    position_ += count / kValuesPerPosition;
  }
}

template <class Distribution>
void Generator::draw(std::vector<Twister>& lanes, const Distribution& distribution,
                     typename Distribution::Value* out, int64_t count) {
  if constexpr (std::is_same_v<Distribution, Bits<uint64_t>>) {
    require_type(false, kNoLongWords);
  } else {
    Twister* const first = prepare(lanes, count);
    run(DrawFromTwisters<Distribution>{first, position_, position_ + count, out, distribution});
    position_ += count;
  }
}

template <class Word, class Distribution>
void Generator::draw(std::vector<Word>& table, const Distribution& distribution,
                     typename Distribution::Value* out, int64_t count) {
  using OtherWord = std::conditional_t<sizeof(Word) == 4, uint64_t, uint32_t>;
  if constexpr (std::is_same_v<Distribution, Bits<OtherWord>>) {
    require_type(false, "this Sobol generator gives integers of another width");
  } else {
    require_multiple(count, dimensions_, "the count is not a multiple of the dimensions");
    run(DrawSobol<Word, Distribution>{prepare(table), static_cast<Word>(position_), count / dimensions_,
                                      dimensions_, out, distribution});
    position_ += count / dimensions_;
  }
}

template <class Value, class... Parameters>
void Generator::draw_original(curandStatus_t (*function)(curandGenerator_t, Value*, size_t, Parameters...),
                              void* out, size_t count, Parameters... parameters) {
  require(out != nullptr || count == 0, "the output is null");
  if (on_host_)
    return check_original(function(original_->handle(), static_cast<Value*>(out), count, parameters...));
  CUstreamCaptureStatus capture{};
  stubs::require_context();
  cu::StreamIsCapturing(stream_, &capture);
  maths::require_supported(capture == CU_STREAM_CAPTURE_STATUS_NONE,
                           "not supported: MTGP32 in a stream capture");
  std::vector<Value> values(count);
  check_original(function(original_->handle(), values.data(), count, parameters...));
  maths::copy_bytes(stream_, out, values.data(), count * sizeof(Value));
}

template <class Distribution>
void Generator::draw_original(const Distribution& distribution, void* out, size_t count) {
  if constexpr (std::is_same_v<Distribution, Bits<uint32_t>>) {
    draw_original(TRANSOM_ORIGINAL_CURAND(Generate), out, count);
  } else if constexpr (std::is_same_v<Distribution, Uniform<float>>) {
    draw_original(TRANSOM_ORIGINAL_CURAND(GenerateUniform), out, count);
  } else if constexpr (std::is_same_v<Distribution, Uniform<double>>) {
    draw_original(TRANSOM_ORIGINAL_CURAND(GenerateUniformDouble), out, count);
  } else if constexpr (std::is_same_v<Distribution, Normal<float>>) {
    draw_original(distribution.is_logarithm ? TRANSOM_ORIGINAL_CURAND(GenerateLogNormal)
                                            : TRANSOM_ORIGINAL_CURAND(GenerateNormal),
                  out, count, distribution.mean, distribution.deviation);
  } else if constexpr (std::is_same_v<Distribution, Normal<double>>) {
    draw_original(distribution.is_logarithm ? TRANSOM_ORIGINAL_CURAND(GenerateLogNormalDouble)
                                            : TRANSOM_ORIGINAL_CURAND(GenerateNormalDouble),
                  out, count, distribution.mean, distribution.deviation);
  } else {
    require_type(false, kNoLongWords);
  }
}

template <class Distribution>
void Generator::generate(const Distribution& distribution, typename Distribution::Value* out, size_t count) {
  require(out != nullptr || count == 0, "the output is null");
  require(count <= PTRDIFF_MAX / sizeof(*out), "the count is too large");
  const std::lock_guard lock(mutex_);
  if (original_) return draw_original(distribution, out, count);
  std::visit([&](auto& state) { draw(state, distribution, out, count); }, state_);
}

void Generator::generate_poisson(double mean, uint32_t* out, size_t count) {
  check_poisson_mean(mean);
  const std::lock_guard lock(mutex_);
  if (original_) return draw_original(TRANSOM_ORIGINAL_CURAND(GeneratePoisson), out, count, mean);
  // The methods, and where they change, are cuRAND's.
  const bool is_sobol32 = std::holds_alternative<std::vector<uint32_t>>(state_);
  if (!is_sobol32 && mean >= kSmallestNormalPoisson)
    return generate(RoundedNormal{mean, std::sqrt(mean)}, out, count);
  const bool with_aliases = !is_quasi() || (is_sobol32 && mean < 10);
  if (!poisson_ || poisson_->mean() != mean) poisson_.emplace(mean, with_aliases, on_host_);
  generate(poisson_->distribution(), out, count);
}

template void Generator::generate(const Bits<uint32_t>&, uint32_t*, size_t);
template void Generator::generate(const Bits<uint64_t>&, uint64_t*, size_t);
template void Generator::generate(const Uniform<float>&, float*, size_t);
template void Generator::generate(const Uniform<double>&, double*, size_t);
template void Generator::generate(const Normal<float>&, float*, size_t);
template void Generator::generate(const Normal<double>&, double*, size_t);

}  // namespace transom::curand
