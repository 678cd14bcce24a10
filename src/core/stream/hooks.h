// What the layers above must hear of. process.cpp sets these before there is any context.
#pragma once

namespace transom::core {

class Context;
class Device;
class Stream;

struct Hooks {
  void (*on_device_used)(const Device& device);
  void (*on_context_destroyed)(const Context& context);
  void (*on_stream_retired)(Stream& stream);
};

inline constinit Hooks hooks{};

}  // namespace transom::core
