// What graphs own: memory and the application's objects.
#include "core/graph/graph_memory.h"
#include "driver/graph/conversions.h"

namespace transom::driver {
namespace {

using core::UserObject;

std::shared_ptr<UserObject> user_object_for(CUuserObject object, unsigned count) {
  require(count != 0 && count <= INT32_MAX, "the count must be from 1 to INT_MAX");
  return core::find<UserObject>(object, kInvalidValue);
}

}  // namespace

void cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  out(static_cast<uint64_t*>(value)).set(core::graph_memory_attribute(core::device_at(device), attribute));
}

void cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void* value) {
  core::set_graph_memory_attribute(core::device_at(device), attribute, deref(static_cast<uint64_t*>(value)));
}

// Memory goes back as soon as no graph has it, so none is ever cached.
void cuDeviceGraphMemTrim(CUdevice device) { core::device_at(device); }

void cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned count, unsigned flags) {
  require(destroy != nullptr && count != 0 && count <= INT32_MAX,
          "a user object needs a destructor and a reference");
  require(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, "the flags must be CU_USER_OBJECT_NO_DESTRUCTOR_SYNC");
  out(object).set(publish(std::make_shared<UserObject>(destroy, data, count)));
}

void cuUserObjectRetain(CUuserObject object, unsigned count) {
  user_object_for(object, count)->retain(count);
}

void cuUserObjectRelease(CUuserObject object, unsigned count) {
  user_object_for(object, count)->release(count);
}

void cuGraphRetainUserObject(CUgraph handle, CUuserObject object_handle, unsigned count, unsigned flags) {
  require_flags(flags, CU_GRAPH_USER_OBJECT_MOVE);
  const auto graph = graph_for(handle);
  const auto object = user_object_for(object_handle, count);
  if (flags == 0) object->retain(count);
  graph->adopt(object, count);
}

void cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  graph_for(graph)->release(*user_object_for(object, count), count);
}

}  // namespace transom::driver
