// cuRAND's entry points.
#include "libraries/common/entry.h"
#include "libraries/common/version.h"
#include "libraries/curand/generator.h"
#include "libraries/curand/sobol.h"

const transom::maths::Statuses transom::maths::kStatuses = {
    .invalid_value = CURAND_STATUS_OUT_OF_RANGE,
    .not_supported = CURAND_STATUS_TYPE_ERROR,
    .bad_handle = CURAND_STATUS_NOT_INITIALIZED,
    .not_initialized = CURAND_STATUS_INITIALIZATION_FAILED,
    .allocation_failed = CURAND_STATUS_ALLOCATION_FAILED,
    .execution_failed = CURAND_STATUS_LAUNCH_FAILURE,
};

namespace transom::curand {
namespace {

template <bool kOnHost>
void create(curandGenerator_t* handle, curandRngType_t type) {
  maths::publish(handle, std::make_unique<Generator>(type, kOnHost));
}

void set_stream(Generator& generator, CUstream stream) { generator.set_stream(stream); }
void set_seed(Generator& generator, uint64_t seed) { generator.set_seed(seed); }
void set_offset(Generator& generator, uint64_t offset) { generator.set_offset(offset); }
void set_ordering(Generator& generator, curandOrdering_t ordering) { generator.set_ordering(ordering); }
void set_dimensions(Generator& generator, uint32_t dimensions) { generator.set_dimensions(dimensions); }
void generate_seeds(Generator& generator) { generator.generate_seeds(); }

template <class Distribution>
void generate(Generator& generator, void* out, size_t count) {
  generator.generate(Distribution{}, static_cast<typename Distribution::Value*>(out), count);
}

template <class T, bool kIsLogarithm>
void generate_normal(Generator& generator, T* out, size_t count, T mean, T deviation) {
  generator.generate(Normal<T>{mean, deviation, kIsLogarithm}, out, count);
}

void generate_poisson(Generator& generator, uint32_t* out, size_t count, double mean) {
  generator.generate_poisson(mean, out, count);
}

template <class Word>
struct SobolArrays {
  std::vector<Word> vectors, constants;
};

// The application keeps pointers into these.
template <class Word, bool kScrambled>
SobolArrays<Word>& sobol_arrays() {
  static auto& arrays = *[] {
    auto* result = new SobolArrays<Word>();
    using Own = std::conditional_t<sizeof(Word) == 4, uint32_t, uint64_t>;
    size_t index = 0;
    for (const Own word : sobol_table<Own>(kMaxSobolDimensions, kScrambled))
      (++index % kSobolRow<Word> == 0 ? result->constants : result->vectors).push_back(word);
    return result;
  }();
  return arrays;
}

template <class Word, curandDirectionVectorSet_t kPlain, curandDirectionVectorSet_t kScrambled>
void get_direction_vectors(Word (**vectors)[8 * sizeof(Word)], curandDirectionVectorSet_t set) {
  require(set == kPlain || set == kScrambled, "the set of direction vectors is unknown, or of another width");
  SobolArrays<Word>& arrays = set == kPlain ? sobol_arrays<Word, false>() : sobol_arrays<Word, true>();
  deref(vectors) = reinterpret_cast<Word(*)[8 * sizeof(Word)]>(arrays.vectors.data());
}

template <class Word>
void get_scramble_constants(Word** constants) {
  out(constants).set(sobol_arrays<Word, true>().constants.data());
}

int version() { return CURAND_VERSION; }

}  // namespace

TRANSOM_MATHS_EXPORT(curandCreateGenerator, create<false>);
TRANSOM_MATHS_EXPORT(curandCreateGeneratorHost, create<true>);
TRANSOM_MATHS_EXPORT(curandDestroyGenerator, maths::destroy<Generator>);
TRANSOM_MATHS_EXPORT(curandSetStream, set_stream);
TRANSOM_MATHS_EXPORT(curandSetPseudoRandomGeneratorSeed, set_seed);
TRANSOM_MATHS_EXPORT(curandSetGeneratorOffset, set_offset);
TRANSOM_MATHS_EXPORT(curandSetGeneratorOrdering, set_ordering);
TRANSOM_MATHS_EXPORT(curandSetQuasiRandomGeneratorDimensions, set_dimensions);
TRANSOM_MATHS_EXPORT(curandGenerateSeeds, generate_seeds);

TRANSOM_MATHS_EXPORT(curandGenerate, generate<Bits<uint32_t>>);
TRANSOM_MATHS_EXPORT(curandGenerateLongLong, generate<Bits<uint64_t>>);
TRANSOM_MATHS_EXPORT(curandGenerateUniform, generate<Uniform<float>>);
TRANSOM_MATHS_EXPORT(curandGenerateUniformDouble, generate<Uniform<double>>);
TRANSOM_MATHS_EXPORT(curandGenerateNormal, generate_normal<float, false>);
TRANSOM_MATHS_EXPORT(curandGenerateNormalDouble, generate_normal<double, false>);
TRANSOM_MATHS_EXPORT(curandGenerateLogNormal, generate_normal<float, true>);
TRANSOM_MATHS_EXPORT(curandGenerateLogNormalDouble, generate_normal<double, true>);
TRANSOM_MATHS_EXPORT(curandGeneratePoisson, generate_poisson);
TRANSOM_MATHS_EXPORT(curandCreatePoissonDistribution, create_poisson_distribution);
TRANSOM_MATHS_EXPORT(curandDestroyDistribution, destroy_distribution);

TRANSOM_MATHS_EXPORT(curandGetDirectionVectors32,
                     get_direction_vectors<unsigned, CURAND_DIRECTION_VECTORS_32_JOEKUO6,
                                           CURAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6>);
TRANSOM_MATHS_EXPORT(curandGetDirectionVectors64,
                     get_direction_vectors<unsigned long long, CURAND_DIRECTION_VECTORS_64_JOEKUO6,
                                           CURAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6>);
TRANSOM_MATHS_EXPORT(curandGetScrambleConstants32, get_scramble_constants<unsigned>);
TRANSOM_MATHS_EXPORT(curandGetScrambleConstants64, get_scramble_constants<unsigned long long>);
TRANSOM_MATHS_EXPORT(curandGetVersion, maths::get_version<version>);
TRANSOM_MATHS_EXPORT(curandGetProperty, maths::get_property<version>);

}  // namespace transom::curand
