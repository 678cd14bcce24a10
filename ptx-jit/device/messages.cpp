// printf and assert. A thread may wait for the host here, but never for a lane that is in lockstep with it.
#include "ptx-jit/device/messages.h"

#include "ptx-jit/device/library.h"

namespace transom::device {

#ifndef ballot  // The tests run this file on the host, with macros for these.
U64 ballot(bool) asm("llvm.amdgcn.ballot.i64");
void doze(int) asm("llvm.amdgcn.s.sleep");
#endif

namespace {

// Without a ring it only counts words, which is how a record is measured before its space is claimed.
struct RecordWriter {
  U64* ring = nullptr;
  U32 capacity = 0;
  U32 start = 0;
  U32 limit = 0;  // A string may have grown since it was measured.
  U32 words = 1;

  [[gnu::always_inline]] void number(U64 value) {
    const U32 place = start + words;
    if (words++ < limit) ring[place < capacity ? place : place - capacity] = value;
  }

  void string(const char* letters, U32 longest = ~0U) {
    if (letters == nullptr) letters = "(null)";
    U64 word = 0;
    for (U32 index = 0;; ++index) {
      const U64 letter = index == longest ? 0 : static_cast<unsigned char>(letters[index]);
      word |= letter << 8 * (index % 8);
      if (letter != 0 && index % 8 != 7) continue;
      number(word);
      if (letter == 0) return;
      word = 0;
    }
  }

  bool claim(abi::Services& services) {
    const U64 bytes = U64{words} * 8;
    U64 written =
        __scoped_atomic_load_n(&services.message_bytes_written, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
    do {
      const U64 read =
          __scoped_atomic_load_n(&services.message_bytes_read, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_SYSTEM);
      if (written + bytes > read + services.message_capacity / 8 * 8) return false;
    } while (!__scoped_atomic_compare_exchange_n(&services.message_bytes_written, &written, written + bytes,
                                                 false, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                                 __MEMORY_SCOPE_SYSTEM));
    ring = reinterpret_cast<U64*>(&services + 1);
    capacity = services.message_capacity / 8;
    start = written / 8 % capacity;
    limit = words;
    words = 1;
    return true;
  }
};

// One loop serves both passes, which halves the code that each kernel compiles. The lanes go round it
// together, so that one which waits for room cannot hold up one whose unfinished record keeps the host from
// making some.
template <class Write>
[[gnu::always_inline]] inline void send(abi::Services& services, MessageKind kind, Write write) {
  RecordWriter record;
#pragma nounroll
  for (bool is_done = false; ballot(!is_done) != 0;) {
    if (is_done) continue;
    write(record);
    if (record.ring != nullptr) {
      __scoped_atomic_store_n(&record.ring[record.start], message_header(kind, record.limit),
                              __ATOMIC_RELEASE, __MEMORY_SCOPE_SYSTEM);
      is_done = true;
    } else if (!record.claim(services)) {
      // The first assertion to trap ends the kernel, so the others need not wait.
      is_done = kind == MessageKind::kAssertion || record.words > services.message_capacity / 8;
      if (is_done)
        __scoped_atomic_fetch_add(&services.messages_dropped, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
      record.words = 1;
      __scoped_atomic_store_n(&services.wants_room, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
      doze(127);
    }
  }
}

// Arguments lie in order, each aligned to its size.
template <class T>
T take_argument(const char* arguments, U32& offset) {
  offset = (offset + 2 * sizeof(T) - 1) / sizeof(T) * sizeof(T);
  return *reinterpret_cast<const T*>(arguments + offset - sizeof(T));
}

}  // namespace

int print(abi::Services& services, const char* format, const char* arguments) {
  if (format == nullptr) return -1;
  U32 count = 0;
  send(services, MessageKind::kPrintf, [&](RecordWriter& record) {
    record.string(format);
    count = 0;
    U32 offset = 0;
    for (const char* next = format; *next != '\0' && count < kMaxPrintfArguments;) {
      if (*next++ != '%') continue;
      const Conversion conversion = read_conversion(next);
      next = conversion.end;
      if (conversion.argument == Conversion::Argument::kNone) continue;
      const U32 ints = conversion.stars + (conversion.argument == Conversion::Argument::kInt);
      int last_int = 0;
      for (U32 index = 0; index < ints; ++index) {
        last_int = take_argument<int>(arguments, offset);
        record.number(last_int);
      }
      count += conversion.stars + 1;
      if (conversion.argument == Conversion::Argument::kInt) continue;
      const U64 word = take_argument<U64>(arguments, offset);
      if (conversion.argument == Conversion::Argument::kWord) {
        record.number(word);
      } else {
        record.string(reinterpret_cast<const char*>(word),
                      conversion.precision == -2 ? last_int : conversion.precision);
      }
    }
  });
  return static_cast<int>(count);
}

void report_assertion(abi::Services& services, const char* condition, const char* file, U32 line,
                      const char* function, U32 block_x, U32 block_y, U32 block_z, U32 thread_x, U32 thread_y,
                      U32 thread_z) {
  send(services, MessageKind::kAssertion, [&](RecordWriter& record) {
#pragma nounroll
    for (int index = 0; index < 3; ++index)
      record.string(index == 0 ? file : index == 1 ? function : condition);
    record.number(line);
    record.number(U64{block_x} << 32 | thread_x);
    record.number(U64{block_y} << 32 | thread_y);
    record.number(U64{block_z} << 32 | thread_z);
  });
  __scoped_atomic_store_n(reinterpret_cast<U32*>(&services.fault), static_cast<U32>(abi::Fault::kAssertion),
                          __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
  // The trap that follows does not wait for stores.
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

}  // namespace transom::device
