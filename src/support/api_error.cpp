#include "support/api_error.h"

namespace transom {

void fail(int code, const std::string& cause) { throw ApiError(code, cause); }
void fail(int code, const char* cause) { throw ApiError(code, cause); }

}  // namespace transom
