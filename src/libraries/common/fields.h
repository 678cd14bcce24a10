// The bodies of functions that only read or write a field of a handle or descriptor.
#pragma once
#include "libraries/common/status.h"

namespace transom::maths {

template <class Owner, class Field>
Field field_type(Field Owner::*);
template <class Owner, class Field>
Owner owner_type(Field Owner::*);

template <auto kField>
using FieldOf = decltype(field_type(kField));
template <auto kField>
using OwnerOf = decltype(owner_type(kField));

template <auto kField, class Value = FieldOf<kField>>
void get_field(OwnerOf<kField>& object, Value* value) {
  out(value).set(object.*kField);
}

// Each pointer may be null.
template <auto kFirst, auto... kOthers>
void get_fields(OwnerOf<kFirst>& object, FieldOf<kFirst>* first, FieldOf<kOthers>*... others) {
  set_if_wanted(first, object.*kFirst);
  (set_if_wanted(others, object.*kOthers), ...);
}

template <auto kField>
void set_field(OwnerOf<kField>& object, FieldOf<kField> value) {
  object.*kField = value;
}

template <auto kField, unsigned kLast>
void set_choice(OwnerOf<kField>& object, FieldOf<kField> value) {
  require(static_cast<unsigned>(value) <= kLast, "the value is unknown");
  object.*kField = value;
}

}  // namespace transom::maths
