// With an auditor, glibc sizes static thread-local storage before it has seen the program's libraries, and
// those that need much, as the sanitizers' do, fail to load. Reserving that much for all would break small
// thread stacks, from which it is taken. So only a program that needs more is started again with more.
#pragma once
#include "loader/program.h"

namespace transom::loader {

// What `transom env` sets: glibc's default, and enough for the usual system libraries.
inline constexpr const char* kStaticTlsTunable = "glibc.rtld.optional_static_tls=1536";

// Also takes back what a restart has added to the environment, which children must not inherit.
void read_static_tls_room(const Program& program);
// For each library that is loaded at the start.
void make_static_tls_room(const Program& program, const char* library);

}  // namespace transom::loader
