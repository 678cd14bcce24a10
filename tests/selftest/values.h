// Test matrices, and their arithmetic on the host.
#pragma once
#include <string_view>
#include <vector>

namespace transom::selftest {

using Values = std::vector<double>;

// From -4 to 4, so that sums of their products are exact. They are the same on every run.
Values small_integers(size_t count, unsigned seed);
// Of matrices that are stored by columns. The left has `rows` rows.
Values matrix_product(const Values& left, const Values& right, size_t rows);

// As elements of the PTX type with this name.
std::vector<char> encode(const Values& values, std::string_view type);
Values download_values(const void* address, size_t count, std::string_view type);

}  // namespace transom::selftest
