// A descriptor of the backend interface: a kind, and whatever attributes it has been given.
#pragma once
#include <cstring>
#include <map>
#include <memory>

#include "libraries/cudnn/tensor.h"

namespace transom::cudnn {

class Graph;

struct Attributes {
  using Name = cudnnBackendAttributeName_t;
  struct Value {
    cudnnBackendAttributeType_t type;
    int64_t count;
    std::string bytes;
    // Copies, since programs destroy a descriptor while others still refer to it.
    std::vector<std::shared_ptr<const Attributes>> descriptors;
  };

  cudnnBackendDescriptorType_t kind{};
  bool is_final = false;
  std::map<Name, Value> values;
  std::shared_ptr<const Graph> graph;  // Of an operation graph. Null if we lack it, for this reason:
  std::string refusal;

  bool has(Name name) const { return values.contains(name); }

  // These fail if the attribute is missing, or is of another type.
  const Value& value(Name name) const;
  const Attributes& child(Name name) const;
  // A float or a double.
  double number(Name name, double otherwise) const;

  template <class T>
  std::vector<T> list(Name name) const {
    const Value& found = value(name);
    require(found.bytes.size() == found.count * sizeof(T), "an attribute has the wrong type");
    std::vector<T> elements(found.count);
    std::memcpy(static_cast<void*>(elements.data()), found.bytes.data(), found.bytes.size());
    return elements;
  }

  template <class T>
  T one(Name name) const {
    require(value(name).count == 1, "an attribute must have one element");
    return list<T>(name)[0];
  }

  template <class T>
  T one(Name name, T otherwise) const {
    return has(name) ? one<T>(name) : otherwise;
  }
};

}  // namespace transom::cudnn
