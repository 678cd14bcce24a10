// An LD_AUDIT library, which decides what the loader opens when a program asks for one of NVIDIA's libraries,
// whether by name, through an RPATH or by its full path:
//
//   - A library that has a namesake beside this one is replaced by it.
//   - A library that has a namesake in layers/ is loaded below that layer, as NAME.original.
//
// It runs inside the loader, with a C library of its own, so it neither allocates nor throws.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "loader/soname.h"

namespace {

using Path = std::array<char, PATH_MAX>;
using std::string_view;
using namespace transom::loader;

constexpr string_view kOriginalSuffix = ".original";

// The loader's lock guards these.
string_view own_folder;
Path answer;
struct Original {
  std::array<char, NAME_MAX> soname;
  Path path;
};
std::array<Original, 8> originals;

template <size_t kSize>
char* join(std::array<char, kSize>& result, std::initializer_list<string_view> parts) {
  char* end = result.data();
  for (const string_view part : parts)
    end = std::copy_n(part.begin(), std::min<size_t>(part.size(), &result.back() - end), end);
  *end = '\0';
  return result.data();
}

string_view soname_of(string_view file, std::array<char, NAME_MAX>& storage) {
  const auto [stem, ending] = soname_parts(file);
  return join(storage, {stem, ending});
}

bool is_ours(string_view subfolder, string_view soname) {
  return access(join(answer, {own_folder, subfolder, soname}), R_OK) == 0;
}

Original& original_for(string_view soname) {
  return *std::find_if(originals.begin(), originals.end() - 1, [&](const Original& original) {
    return original.soname[0] == '\0' || original.soname.data() == soname;
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned version) {
  Dl_info self{};
  if (dladdr(&own_folder, &self) == 0) return 0;
  const string_view path = self.dli_fname;
  own_folder = before(path, path.rfind('/') + 1);
  return version;
}

extern "C" [[gnu::visibility("default")]] char* la_objsearch(const char* name, uintptr_t* /*cookie*/,
                                                             unsigned flag) {
  auto* const unchanged = const_cast<char*>(name);
  const string_view path = name;
  const string_view file = file_name(path);
  if (!file.starts_with("libcu") && !file.starts_with("libnv")) return unchanged;
  if (file.ends_with(kOriginalSuffix)) {
    Original& original = original_for(before(file, file.size() - kOriginalSuffix.size()));
    return original.path[0] != '\0' ? original.path.data() : unchanged;
  }

  std::array<char, NAME_MAX> storage{};
  string_view soname = soname_of(file, storage);
  if (file == path) return flag == LA_SER_ORIG && is_ours("", soname) ? answer.data() : unchanged;

  // With the file in hand, a name without a version shows which one is meant.
  Path real{};
  if (realpath(name, real.data()) == nullptr) return unchanged;
  if (soname.ends_with(".so")) soname = soname_of(file_name(real.data()), storage);
  if (is_ours("", soname)) return answer.data();
  if (!is_ours("layers/", soname)) return unchanged;
  Original& original = original_for(soname);
  join(original.soname, {soname});
  // The loader files the layer under the path that it was trying, so the original needs another spelling.
  join(original.path, {before(path, path.size() - file.size()), "./", file});
  return answer.data();
}
