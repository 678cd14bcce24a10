#include "loader/program.h"

#include <elf.h>
#include <sys/stat.h>

#include "loader/soname.h"
#include "support/system_call.h"

namespace transom::loader {
namespace {

size_t count_of(char** list) {
  size_t count = 0;
  while (list[count] != nullptr) ++count;
  return count;
}

// The auxiliary vector follows the environment.
uint64_t auxiliary_value(char** environment, uint64_t type) {
  for (auto* entry = reinterpret_cast<Elf64_auxv_t*>(environment + count_of(environment) + 1);
       entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == type) return entry->a_un.a_val;
  }
  return 0;
}

// By the name that it was started with, which the process keeps, unless that is a script's.
const char* executable(char** environment) {
  constexpr const char* kOwn = "/proc/self/exe";
  const auto* named = reinterpret_cast<const char*>(auxiliary_value(environment, AT_EXECFN));
  struct stat own{};
  struct stat other{};
  const bool is_same = raw_system_call(SYS_stat, kOwn, &own) == 0 &&
                       raw_system_call(SYS_stat, named, &other) == 0 && own.st_dev == other.st_dev &&
                       own.st_ino == other.st_ino;
  return is_same ? named : kOwn;
}

}  // namespace

char* Program::variable(std::string_view name) const {
  for (char** entry = environment; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with(name) && (*entry)[name.size()] == '=')
      return *entry + name.size() + 1;
  }
  return nullptr;
}

std::string_view Program::value_of(std::string_view name) const {
  const char* value = variable(name);
  return value != nullptr ? value : "";
}

void Program::restart(const char* argument, const char* assignment) const {
  // The loader has changed the arguments if it was run as the program; and Valgrind would not follow.
  if (auxiliary_value(environment, AT_BASE) == 0 ||
      value_of("LD_PRELOAD").find("/vgpreload_") != std::string_view::npos)
    return;
  const size_t argument_count = count_of(arguments);
  auto** new_arguments = static_cast<const char**>(
      __builtin_alloca((argument_count + count_of(environment) + 4) * sizeof(char*)));
  const char** next = new_arguments;
  for (size_t index = 0; index <= argument_count; ++index) {
    if (index == 1 && argument != nullptr) *next++ = argument;
    *next++ = arguments[index];
  }
  const char** new_environment = next;
  const std::string_view replaced = assignment != nullptr ? assignment : "";
  for (char** entry = environment; *entry != nullptr; ++entry) {
    if (replaced.empty() || !std::string_view(*entry).starts_with(before(replaced, replaced.find('=') + 1)))
      *next++ = *entry;
  }
  if (assignment != nullptr) *next++ = assignment;
  *next = nullptr;
  raw_system_call(SYS_execve, executable(environment), new_arguments, new_environment);
}

}  // namespace transom::loader
