#include "ptx-jit/client/device_messages.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdio>
#include <cstring>

#include "ptx-jit/device/messages.h"
#include "support/text.h"

namespace transom::jit {
namespace {

using abi::U64;

// A wild kernel can write anything into a record, so reading past its end gives zeros.
class Record {
 public:
  explicit Record(std::string_view bytes) : rest_(bytes) {}

  U64 number() {
    U64 value = 0;
    if (!rest_.empty()) std::memcpy(&value, rest_.data(), sizeof value);
    skip(sizeof value);
    return value;
  }

  std::string string() {
    std::string value(rest_.substr(0, rest_.find('\0')));
    skip(value.size() / 8 * 8 + 8);
    return value;
  }

 private:
  void skip(size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  std::string_view rest_;
};

template <class Value>
std::string print_value(const std::string& specification, Value value) {
  constexpr int kLongest = 1 << 24;
  const int length = std::snprintf(nullptr, 0, specification.c_str(), value);
  if (length < 0 || length > kLongest) return specification;
  std::string printed(length, '\0');
  std::snprintf(printed.data(), printed.size() + 1, specification.c_str(), value);
  return printed;
}

// Rebuilds the conversion with its stars filled in, and with a length that matches what we pass.
std::string print_conversion(std::string_view written, device::Conversion::Argument argument,
                             Record& record) {
  using Argument = device::Conversion::Argument;
  const char letter = written.back();
  std::string specification;
  for (const char part : written.substr(0, written.size() - 1)) {
    if (part == '*') {
      const auto amount = static_cast<int>(record.number());
      if (amount < 0 && specification.ends_with('.')) {
        specification.pop_back();
      } else {
        specification += std::to_string(amount);
      }
    } else if (!device::is_length_letter(part) || (part == 'h' && argument == Argument::kInt)) {
      specification += part;
    }
  }
  if (argument == Argument::kString) return print_value(specification + letter, record.string().c_str());
  const U64 value = record.number();
  if (argument == Argument::kInt) return print_value(specification + letter, static_cast<int>(value));
  if (letter == 'p') return print_value(specification + letter, reinterpret_cast<void*>(value));
  if (device::is_integer_letter(letter)) return print_value(specification + 'l' + letter, value);
  return print_value(specification + letter, std::bit_cast<double>(value));
}

std::string print_record(Record& record) {
  const std::string format = record.string();
  std::string printed;
  unsigned arguments = 0;
  for (const char* next = format.c_str(); *next != '\0';) {
    if (*next != '%') {
      printed += *next++;
      continue;
    }
    const device::Conversion conversion = device::read_conversion(next + 1);
    const std::string_view written(next, conversion.end);
    if (conversion.argument == device::Conversion::Argument::kNone ||
        arguments >= device::kMaxPrintfArguments) {
      printed += written == "%%" ? "%" : written;
    } else {
      printed += print_conversion(written, conversion.argument, record);
      arguments += conversion.stars + 1;
    }
    next = conversion.end;
  }
  return printed;
}

std::string print_assertion(Record& record) {
  const std::string file = record.string();
  const std::string function = record.string();
  const std::string condition = record.string();
  const U64 line = record.number();
  std::vector<std::string> block;
  std::vector<std::string> thread;
  for (int axis = 0; axis < 3; ++axis) {
    const U64 both = record.number();
    block.push_back(std::to_string(both >> 32));
    thread.push_back(std::to_string(both & UINT32_MAX));
  }
  return text("{}:{}: {}: block: [{}], thread: [{}] Assertion `{}` failed.\n", file, line, function,
              join(block, ","), join(thread, ","), condition);
}

}  // namespace

DeviceMessages drain_messages(abi::Services& services) {
  DeviceMessages messages;
  auto* const ring = reinterpret_cast<U64*>(&services + 1);
  const U64 capacity = services.message_capacity / 8;
  const U64 end = std::atomic_ref(services.message_bytes_written).load() / 8;
  U64 next = services.message_bytes_read / 8;
  while (capacity != 0 && next < end) {
    const U64 header = std::atomic_ref(ring[next % capacity]).load(std::memory_order_acquire);
    const auto words = static_cast<abi::U32>(header);
    if (words == 0 || words > capacity) break;
    std::string bytes;
    for (U64 index = 0; index < words; ++index) {
      U64& word = ring[next++ % capacity];
      if (index != 0) bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
      word = 0;
    }
    Record record(bytes);
    if (header == device::message_header(device::MessageKind::kAssertion, words)) {
      messages.assertions += print_assertion(record);
    } else {
      messages.output += print_record(record);
    }
  }
  std::atomic_ref(services.message_bytes_read).store(next * 8, std::memory_order_release);
  messages.dropped = std::atomic_ref(services.messages_dropped).exchange(0);
  return messages;
}

}  // namespace transom::jit
