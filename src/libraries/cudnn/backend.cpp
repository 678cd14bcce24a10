// The backend interface. It has one engine, with no knobs, for every graph that graph.h takes.
#include "libraries/cudnn/backend.h"

#include "libraries/cudnn/graph.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::cudnn {

const Attributes::Value& Attributes::value(Name name) const {
  const auto found = values.find(name);
  if (found == values.end())
    fail(kInvalidValue, text("attribute {} has not been set", static_cast<int>(name)));
  return found->second;
}

const Attributes& Attributes::child(Name name) const {
  require(value(name).descriptors.size() == 1, "an attribute must be one descriptor");
  return *value(name).descriptors[0];
}

double Attributes::number(Name name, double otherwise) const {
  if (!has(name)) return otherwise;
  return value(name).type == CUDNN_TYPE_FLOAT ? one<float>(name) : one<double>(name);
}

namespace {

struct BackendDescriptor : Object {
  // Shared with the descriptors that refer to it, so it is replaced and not changed once it is final.
  std::shared_ptr<Attributes> attributes = std::make_shared<Attributes>();
};

size_t element_bytes(cudnnBackendAttributeType_t type) {
  switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR: return 1;
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: return 8;
    case CUDNN_TYPE_FRACTION: return sizeof(cudnnFraction_t);
    default: return 4;
  }
}

Attributes::Value integer(int64_t number) {
  return {CUDNN_TYPE_INT64, 1, {reinterpret_cast<const char*>(&number), sizeof number}};
}

Attributes::Value reference(std::shared_ptr<const Attributes> to) {
  return {CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, {}, {std::move(to)}};
}

void create_descriptor(cudnnBackendDescriptorType_t kind, cudnnBackendDescriptor_t* handle) {
  auto made = std::make_unique<BackendDescriptor>();
  made->attributes->kind = kind;
  publish(handle, std::move(made));
}

void initialize_descriptor(BackendDescriptor& descriptor) {
  descriptor.attributes = std::make_shared<Attributes>(descriptor.attributes->kind);
}

void set_attribute(BackendDescriptor& descriptor, Attributes::Name name, cudnnBackendAttributeType_t type,
                   int64_t count, const void* elements) {
  require(!descriptor.attributes->is_final, "the descriptor has been finalised");
  require(count >= 0 && count <= INT32_MAX && (count == 0 || elements != nullptr),
          "the count is out of range, or the elements are null");
  Attributes::Value value{type, count};
  if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR)
    value.bytes.assign(static_cast<const char*>(elements), count * element_bytes(type));
  for (int64_t index = 0; type == CUDNN_TYPE_BACKEND_DESCRIPTOR && index < count; ++index) {
    const auto& other =
        find<BackendDescriptor>(static_cast<const cudnnBackendDescriptor_t*>(elements)[index]).attributes;
    value.descriptors.push_back(other->is_final ? other : std::make_shared<Attributes>(*other));
  }
  descriptor.attributes->values[name] = std::move(value);
}

// A framework that asks goes on to something else, so the user is not told.
const Graph& graph_of(const Attributes& operations) {
  if (operations.graph) return *operations.graph;
  log::once(log::Level::kInfo, text("cuDNN: no engine for a graph: {}", operations.refusal));
  fail_with(CUDNN_STATUS_NOT_SUPPORTED, "");
}

const Graph& graph_of_configuration(const Attributes& configuration) {
  const Attributes& engine = configuration.child(CUDNN_ATTR_ENGINECFG_ENGINE);
  return graph_of(engine.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH));
}

void complete(Attributes& a) {
  switch (a.kind) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR:
      require(a.value(CUDNN_ATTR_TENSOR_DIMENSIONS).count == a.value(CUDNN_ATTR_TENSOR_STRIDES).count,
              "a tensor's sizes and strides differ in number");
      break;
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR: try { a.graph = std::make_shared<Graph>(a);
      } catch (const ApiError& error) {
        if (error.code() != CUDNN_STATUS_NOT_SUPPORTED) throw;
        a.refusal = error.what();
      }
      a.values[CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT] = integer(a.graph ? 1 : 0);
      break;
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
      // Programs keep NVIDIA's numbers for engines, so any will do.
      graph_of(a.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH));
      a.values.try_emplace(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, integer(0));
      a.values[CUDNN_ATTR_ENGINE_KNOB_INFO] =
          a.values[CUDNN_ATTR_ENGINE_LAYOUT_INFO] = {CUDNN_TYPE_BACKEND_DESCRIPTOR, 0};
      a.values[CUDNN_ATTR_ENGINE_NUMERICAL_NOTE] = {CUDNN_TYPE_NUMERICAL_NOTE, 0};
      a.values[CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE] = {CUDNN_TYPE_BEHAVIOR_NOTE, 0};
      break;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
      graph_of_configuration(a);
      a.values.try_emplace(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0);
      a.values[CUDNN_ATTR_ENGINECFG_INTERMEDIATE_INFO] = {CUDNN_TYPE_BACKEND_DESCRIPTOR, 0};
      a.values[CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE] = integer(0);
      a.values[CUDNN_ATTR_ENGINECFG_SHARED_MEMORY_USED] = {CUDNN_TYPE_INT32, 1,
                                                           std::string(sizeof(int32_t), 0)};
      break;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR: {
      const auto engine = std::make_shared<Attributes>(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
      const auto configuration = std::make_shared<Attributes>(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
      engine->values[CUDNN_ATTR_ENGINE_OPERATION_GRAPH] = a.value(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
      complete(*engine);
      configuration->values[CUDNN_ATTR_ENGINECFG_ENGINE] = reference(engine);
      complete(*configuration);
      a.values[CUDNN_ATTR_ENGINEHEUR_RESULTS] = reference(configuration);
      break;
    }
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      graph_of_configuration(a.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG));
      a.values[CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE] = integer(0);
      a.values[CUDNN_ATTR_EXECUTION_PLAN_COMPUTED_INTERMEDIATE_UIDS] =
          a.values[CUDNN_ATTR_EXECUTION_PLAN_RUN_ONLY_INTERMEDIATE_UIDS] = {CUDNN_TYPE_INT64, 0};
      break;
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:
      require(a.value(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS).count ==
                  a.value(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).count,
              "the tensors' numbers and pointers differ in number");
      require_supported(!a.has(CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS) ||
                            a.value(CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS).count == 0,
                        "shapes cannot be overridden");
      break;
    default: break;  // The graph that takes it checks it.
  }
  a.is_final = true;
}

void finalize_descriptor(BackendDescriptor& descriptor) {
  if (!descriptor.attributes->is_final) complete(*descriptor.attributes);
}

// With no room, it tells the count. A descriptor is copied into one that the caller has made.
void get_attribute(const BackendDescriptor& descriptor, Attributes::Name name,
                   cudnnBackendAttributeType_t type, int64_t room, int64_t* count, void* elements) {
  const auto attributes = descriptor.attributes;
  if (!attributes->is_final)
    fail_with(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED, "the descriptor has not been finalised");
  if (!attributes->has(name))
    fail_with(CUDNN_STATUS_NOT_SUPPORTED, text("attribute {} is not supported", static_cast<int>(name)));
  const Attributes::Value& value = attributes->value(name);
  require(value.count == 0 || element_bytes(type) == element_bytes(value.type),
          "the attribute has another type");
  const int64_t given = elements == nullptr ? 0 : std::clamp<int64_t>(room, 0, value.count);
  set_if_wanted(count, given == 0 ? value.count : given);
  if (given == 0) return;
  if (value.descriptors.empty()) value.bytes.copy(static_cast<char*>(elements), given * element_bytes(type));
  for (int64_t index = 0; !value.descriptors.empty() && index < given; ++index) {
    find<BackendDescriptor>(static_cast<cudnnBackendDescriptor_t*>(elements)[index]).attributes =
        std::make_shared<Attributes>(*value.descriptors[index]);
  }
}

void execute(Handle& handle, const BackendDescriptor& plan, const BackendDescriptor& pack) {
  require(plan.attributes->is_final && pack.attributes->is_final,
          "the plan or the variant pack has not been finalised");
  const auto numbers = pack.attributes->list<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto pointers = pack.attributes->list<const void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  Graph::Addresses addresses;
  for (size_t index = 0; index < numbers.size(); ++index) addresses[numbers[index]] = pointers[index];
  graph_of_configuration(plan.attributes->child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG))
      .run(handle.stream, std::move(addresses));
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnBackendCreateDescriptor, create_descriptor);
TRANSOM_MATHS_EXPORT(cudnnBackendDestroyDescriptor,
                     destroy_if_any<BackendDescriptor, cudnnBackendDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnBackendInitialize, initialize_descriptor);
TRANSOM_MATHS_EXPORT(cudnnBackendSetAttribute, set_attribute);
TRANSOM_MATHS_EXPORT(cudnnBackendFinalize, finalize_descriptor);
TRANSOM_MATHS_EXPORT(cudnnBackendGetAttribute, get_attribute);
TRANSOM_MATHS_EXPORT(cudnnBackendExecute, execute);

}  // namespace transom::cudnn
