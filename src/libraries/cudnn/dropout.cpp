#include "libraries/cudnn/dropout.h"

#include <utility>

#include "libraries/common/fields.h"

namespace transom::cudnn {

void Dropout::draw(CUstream stream, void* mask, int64_t count) const {
  require(state != nullptr || probability == 0, "dropout has no states");
  if (state == nullptr) return assign(stream, {Tensor::packed(Element::kU8, {count}, mask)}, {});
  launch(stream, cover(count),
         DrawMask{static_cast<uint64_t*>(state), static_cast<uint8_t*>(mask), count, probability});
  launch(stream, {{1}, {1}}, AdvanceState{static_cast<uint64_t*>(state), static_cast<uint64_t>(count)});
}

void Dropout::apply(CUstream stream, const void* mask, const Tensor& from, const Tensor& to) const {
  const Term kept{Tensor::packed(Element::kU8, to.sizes, mask),
                  probability < 1 ? 1 / (1 - double{probability}) : 0};
  pointwise(stream, {Operator::kMultiply}, {Term{from}, kept}, {to});
}

namespace {

constexpr size_t kStateBytes = 2 * sizeof(uint64_t);

void get_state_bytes(Handle& /*handle*/, size_t* bytes) { out(bytes).set(kStateBytes); }
void get_mask_bytes(const TensorDescriptor& of_x, size_t* bytes) { out(bytes).set(of_x.shape().count()); }

void restore_dropout(DropoutDescriptor& made, Handle& /*handle*/, float probability, void* state,
                     size_t bytes, unsigned long long seed) {
  require(probability >= 0 && probability <= 1, "the probability is not between 0 and 1");
  require(state == nullptr || bytes >= kStateBytes, "there is no room for the states");
  static_cast<Dropout&>(made) = {probability, state, seed};
}

void set_dropout(DropoutDescriptor& made, Handle& handle, float probability, void* state, size_t bytes,
                 unsigned long long seed) {
  restore_dropout(made, handle, probability, state != nullptr ? state : made.state,
                  state != nullptr ? bytes : kStateBytes, seed);
  if (state != nullptr)
    upload(handle.stream, static_cast<int32_t*>(state),
           std::bit_cast<std::array<int32_t, 4>>(std::array{seed, 0ULL}));
}

void get_dropout(DropoutDescriptor& dropout, Handle& /*handle*/, float* probability, void** state,
                 unsigned long long* seed) {
  get_fields<&Dropout::probability, &Dropout::state, &Dropout::seed>(dropout, probability, state, seed);
}

template <bool kDraws>
void drop(Handle& handle, const DropoutDescriptor& dropout, const TensorDescriptor& of_x, const void* x,
          const TensorDescriptor& of_y, void* y, void* mask, size_t bytes) {
  require_same_sizes({of_x.shape(), of_y.shape()});
  require(mask != nullptr && std::cmp_greater_equal(bytes, of_x.shape().count()),
          "the reserve space is null or too small");
  if (kDraws) dropout.draw(handle.stream, mask, of_x.shape().count());
  dropout.apply(handle.stream, mask, of_x.at(x), of_y.at(y));
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnCreateDropoutDescriptor, create<DropoutDescriptor, cudnnDropoutDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyDropoutDescriptor,
                     destroy_if_any<DropoutDescriptor, cudnnDropoutDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDropoutGetStatesSize, get_state_bytes);
TRANSOM_MATHS_EXPORT(cudnnDropoutGetReserveSpaceSize, get_mask_bytes);
TRANSOM_MATHS_EXPORT(cudnnSetDropoutDescriptor, set_dropout);
TRANSOM_MATHS_EXPORT(cudnnRestoreDropoutDescriptor, restore_dropout);
TRANSOM_MATHS_EXPORT(cudnnGetDropoutDescriptor, get_dropout);
TRANSOM_MATHS_EXPORT(cudnnDropoutForward, drop<true>);
TRANSOM_MATHS_EXPORT(cudnnDropoutBackward, drop<false>);

}  // namespace transom::cudnn
