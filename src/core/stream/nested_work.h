// Work that is known only once the GPU has finished what comes before it.
#pragma once
#include "core/stream/stream.h"

namespace transom::core {

// At this point in the stream, `decide` runs on one of our threads and fills a stream of its own. The outer
// stream goes on once that one is done. An exception becomes the context's error.
void run_nested(Stream& outer, std::function<void(Stream& inner)> decide);

// For `decide`, which may not synchronise as the application does. Throws the context's error.
void wait_for_inner(Stream& inner);

}  // namespace transom::core
