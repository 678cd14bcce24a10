#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "ptx-jit/client/cache.h"
#include "ptx-jit/client/compiler_process.h"
#include "ptx-jit/client/digest.h"
#include "ptx-jit/client/protocol.h"
#include "support/files.h"
#include "tests/ptx-jit/support.h"

namespace transom::jit::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

const std::string kKey = digest_of({"key"});

// Runs a shell script in the compiler's place. Its `reply` sends up to 255 bytes.
std::string run_stand_in(const std::string& script, std::string_view job = "",
                         std::chrono::milliseconds limit = 60s) {
  const TemporaryFolder folder;
  const fs::path program = folder.path() / "transom-jit";
  write_file(program,
             "#!/bin/sh\nreply() { printf \"\\\\$(printf %o ${#1})\\\\0\\\\0\\\\0\\\\0\\\\0\\\\0\\\\0%s\" "
             "\"$1\"; }\n" +
                 script);
  chmod(program.c_str(), 0700);
  return run_compiler(program, job, limit);
}

TEST_CASE("digests tell parts apart", "[client]") {
  CHECK(digest_of({"ab", "c"}) != digest_of({"a", "bc"}));
  CHECK(digest_of({"ab"}) != digest_of({"ab", ""}));
  CHECK(digest_of({"ab"}).size() == kDigestLength);
}

TEST_CASE("a reply survives encoding, and any part of one is refused", "[client]") {
  Reply reply;
  reply.module.kernels.push_back({"k", {{8, 4}}, 12, 16, 64, {1, 2, 3}});
  reply.module.relocations.push_back({{Block::kManaged, 1ULL << 40}, {}, 3, 1});
  reply.translation = {std::string("a\0b", 3), {{5, 6, 7, true, false}}};
  const std::string bytes = encode(reply);
  const Reply decoded = decode_reply(bytes);
  CHECK(decoded.module.kernels.at(0).required_block == std::vector<uint32_t>{1, 2, 3});
  CHECK(decoded.module.relocations.at(0).place.offset == 1ULL << 40);
  CHECK(decoded.translation.bytes == reply.translation.bytes);
  CHECK(decoded.translation.kernels.at(0).uses_messages);
  for (size_t size = 0; size < bytes.size(); ++size)
    CHECK_THROWS_AS(decode_reply(bytes.substr(0, size)), Error);
  CHECK_THROWS_AS(decode_reply(bytes + "x"), Error);
}

TEST_CASE("the cache returns only what was stored under that key, intact", "[client]") {
  const TemporaryFolder folder;
  const CodeCache cache(folder.path() / "new", 1 << 20);
  CHECK(!cache.load(kKey));
  cache.store(kKey, "value");
  REQUIRE(cache.load(kKey) == "value");
  CHECK(fs::status(cache.folder()).permissions() == fs::perms::owner_all);
  const fs::path entry = cache.folder() / kKey;
  const std::string intact = read_file(entry);

  SECTION("damaged or cut short") {
    for (size_t place = 0; place < intact.size(); ++place) {
      std::string damaged = intact;
      damaged[place] ^= 1;
      for (const std::string& bytes : {damaged, intact.substr(0, place)}) {
        write_file(entry, bytes);
        CHECK(!cache.load(kKey));
      }
    }
    cache.store(kKey, "value");
    CHECK(cache.load(kKey) == "value");
  }
  SECTION("under another name") {
    fs::rename(entry, cache.folder() / "other");
    CHECK(!cache.load("other"));
    fs::create_symlink(cache.folder() / "other", entry);
    CHECK(!cache.load(kKey));
  }
  SECTION("writable by others") {
    chmod(entry.c_str(), 0664);
    CHECK(!cache.load(kKey));
  }
  SECTION("in a folder that others can write") {
    chmod(cache.folder().c_str(), 0777);
    CHECK(!cache.load(kKey));
    CHECK(!cache.is_writable());
  }
  SECTION("owned by someone else") {
    if (chown(entry.c_str(), 54321, 54321) == 0) CHECK(!cache.load(kKey));
  }
}

TEST_CASE("readers see whole entries while 16 processes write, and are killed as they do", "[client]") {
  constexpr size_t kSize = 200000;
  const TemporaryFolder folder;
  const CodeCache cache(folder.path(), 1 << 30);
  cache.store(kKey, std::string(kSize, 'a'));
  std::vector<pid_t> writers;
  for (char letter = 'a'; letter < 'a' + 16; ++letter) {
    if (writers.emplace_back(fork()) != 0) continue;
    for (int round = 0; round < 100; ++round) cache.store(kKey, std::string(kSize, letter));
    _exit(0);
  }
  for (const pid_t writer : writers) {
    REQUIRE(writer > 0);
    std::this_thread::sleep_for(2ms);
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
    const std::string seen = cache.load(kKey).value_or("?");
    CHECK((seen == std::string(kSize, seen[0])));
  }
  write_file(cache.folder() / (kKey + ".killed"), "half an entry");
  CHECK(cache.usage().entries == 1);
  cache.trim(0);
  CHECK(fs::is_empty(cache.folder()));
}

TEST_CASE("an entry that does not fit on the disk leaves the old one", "[client]") {
  const TemporaryFolder folder;
  const CodeCache cache(folder.path(), 1 << 30);
  cache.store(kKey, "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1 << 24, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  cache.store(kKey, std::string(small.rlim_cur, 'x'));
  setrlimit(RLIMIT_FSIZE, &before);
  CHECK(CodeCache::has_failed_to_store());
  CHECK(cache.load(kKey) == "old");
}

TEST_CASE("the cache drops what was used least recently", "[client]") {
  const TemporaryFolder folder;
  const CodeCache cache(folder.path(), 3500);
  auto age = 9h;
  for (const char* key : {"a", "b", "c"}) {
    cache.store(digest_of({key}), std::string(1000, 'x'));
    fs::last_write_time(cache.folder() / digest_of({key}), fs::file_time_type::clock::now() - age--);
  }
  CHECK(cache.load(digest_of({"a"})));
  cache.store(digest_of({"d"}), std::string(1000, 'x'));
  CHECK(!cache.load(digest_of({"b"})));
  CHECK(cache.usage().entries == 3);
  write_file(cache.folder() / "notes.txt", "");
  CHECK(cache.trim(0).entries == 0);
  CHECK(fs::exists(cache.folder() / "notes.txt"));
}

TEST_CASE("the compiler gets the job, and none of the application's libraries", "[client]") {
  const ScopedVariable preload("LD_PRELOAD", "/missing.so");
  const ScopedVariable path("LD_LIBRARY_PATH", "/missing");
  const ScopedVariable kept("TRANSOM_TEST_KEPT", "kept");
  CHECK(run_stand_in("reply \"$(cat) $LD_PRELOAD$LD_LIBRARY_PATH$TRANSOM_TEST_KEPT\"", "job") == "job kept");
}

TEST_CASE("a compiler that fails costs one request", "[client]") {
  using enum Error::Kind;
  const auto message = [](Error::Kind kind, const std::string& script,
                          std::chrono::milliseconds limit = 60s) {
    const Error error = error_of([&] { run_stand_in(script, std::string(1 << 20, 'x'), limit); });
    CHECK(error.kind() == kind);
    return std::string(error.what());
  };
  CHECK(message(kCompilerFailed, "echo 'LLVM ERROR: no' >&2; echo more >&2; ulimit -c 0; kill -6 $$") ==
        "transom-jit crashed with signal 6: LLVM ERROR: no");
  CHECK(message(kInterrupted, "kill -9 $$") == "transom-jit was killed by signal 9");
  CHECK(message(kInterrupted, "printf abc") == "transom-jit ended without a result");
  CHECK_THAT(message(kCompilerFailed, "exec sleep 100", 50ms), ContainsSubstring("did not finish"));
  CHECK(error_of([] { run_compiler("/missing/transom-jit", "", 1s); }).kind() ==
        Error::Kind::kCompilerMissing);
}

TEST_CASE("the compiler runs in a process that ignores its children and has no input", "[client]") {
  const auto previous = signal(SIGCHLD, SIG_IGN);
  const FileDescriptor input(dup(STDIN_FILENO));
  close(STDIN_FILENO);
  CHECK(run_stand_in("reply \"$(cat)\"", "job") == "job");
  CHECK_THROWS_AS(run_stand_in("exit 0"), Error);
  dup2(input.get(), STDIN_FILENO);
  signal(SIGCHLD, previous);
}

TEST_CASE("a second request reads no PTX, unless something that affects the code differs", "[client]") {
  const TemporaryFolder folder;
  const ScopedVariable cache("TRANSOM_CACHE_DIR", folder.path());
  int reads = 0;
  const auto read = [&] {
    ++reads;
    return std::vector<std::string>{kHeader + kernel("st.u32 [%a], 1;") + kernel("", "other")};
  };
  const Source source({"identity"}, read);
  const std::vector<Request> requests = {{"gfx1100", {"k"}},
                                         {"gfx942", {"k"}},
                                         {"gfx1100", {"other"}},
                                         {"gfx1100", {"k"}, true},
                                         {"gfx1100", {"k"}, false, Output::kLlvm}};
  for (int run = 0; run < 2; ++run) {
    CHECK(describe(source).kernels.size() == 2);
    for (const Request& request : requests) {
      CHECK(translate(source, request).bytes.starts_with("\177ELF") ==
            (request.output == Output::kCodeObject));
    }
    CHECK(reads == 6);
  }
  describe(Source({"another identity"}, read));
  CHECK(reads == 7);
}

TEST_CASE("translation works without a writable cache", "[client]") {
  const TemporaryFolder folder;
  write_file(folder.path() / "file", "");
  const ScopedVariable cache("TRANSOM_CACHE_DIR", folder.path() / "file/cache");
  const ScopedVariable temporary("TMPDIR", folder.path() / "missing");
  const Translation translation = translate(Source(kHeader + kernel("st.u32 [%a], 1;")), {"gfx942", {"k"}});
  CHECK(translation.bytes.starts_with("\177ELF"));
  CHECK(translation.kernels.at(0).vector_registers > 0);
  CHECK(translation.kernels.at(0).waves_per_simd == 8);
  CHECK_THAT(compiler_version(), ContainsSubstring("comgr"));
}

}  // namespace
}  // namespace transom::jit::testing
