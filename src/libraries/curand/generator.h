#pragma once
#include <mutex>
#include <optional>
#include <variant>

#include "libraries/common/handles.h"
#include "libraries/common/launch.h"
#include "libraries/curand/kernels.h"
#include "libraries/curand/original.h"
#include "libraries/curand/poisson.h"

namespace transom::curand {

// Calls may come from several threads. A change of seed or ordering keeps the position in the sequence,
// except that MT19937, which cannot skip, starts again with a new seed.
class Generator : public maths::Object {
 public:
  Generator(curandRngType_t type, bool on_host);

  void set_stream(CUstream stream);
  void set_seed(uint64_t seed);
  void set_offset(uint64_t offset);
  void set_ordering(curandOrdering_t ordering);
  void set_dimensions(uint32_t dimensions);
  void generate_seeds();

  template <class Distribution>
  void generate(const Distribution& distribution, typename Distribution::Value* out, size_t count);
  void generate_poisson(double mean, uint32_t* out, size_t count);

 private:
  // Lanes or a Sobol table. With a generator on the GPU, they are only what was last copied there.
  using State =
      std::variant<std::vector<Lane<Xorwow>>, std::vector<Lane<Mrg32k3a>>, std::vector<Lane<Philox>>,
                   std::vector<Twister>, std::vector<uint32_t>, std::vector<uint64_t>>;

  bool is_quasi() const { return type_ >= CURAND_RNG_QUASI_DEFAULT; }
  bool is_twister() const { return type_ == CURAND_RNG_PSEUDO_MT19937; }
  Twister* prepare(std::vector<Twister>& lanes, uint64_t count = 0);
  template <class Element>
  Element* prepare(std::vector<Element>& state);

  template <class Engine, class Distribution>
  void draw(std::vector<Lane<Engine>>& lanes, const Distribution& distribution,
            typename Distribution::Value* out, int64_t count);
  template <class Distribution>
  void draw(std::vector<Twister>& lanes, const Distribution& distribution, typename Distribution::Value* out,
            int64_t count);
  template <class Word, class Distribution>
  void draw(std::vector<Word>& table, const Distribution& distribution, typename Distribution::Value* out,
            int64_t count);
  template <class Value, class... Parameters>
  void draw_original(curandStatus_t (*function)(curandGenerator_t, Value*, size_t, Parameters...), void* out,
                     size_t count, Parameters... parameters);
  template <class Distribution>
  void draw_original(const Distribution& distribution, void* out, size_t count);
  template <class Kernel>
  void run(const Kernel& kernel) const;

  const curandRngType_t type_;
  const bool on_host_;
  std::recursive_mutex mutex_;
  CUstream stream_ = nullptr;
  curandOrdering_t ordering_ = CURAND_ORDERING_PSEUDO_DEFAULT;
  uint64_t seed_ = 0;
  uint32_t dimensions_ = 1;
  // What an offset counts: draws, or Philox's values, or Sobol's points.
  uint64_t position_ = 0;
  State state_;
  bool is_prepared_ = false;
  maths::DeviceMemory device_state_;
  size_t device_bytes_ = 0;
  std::optional<PoissonTable> poisson_;
  std::optional<OriginalGenerator> original_;  // For MTGP32, which then uses nothing above but the stream.
};

}  // namespace transom::curand
