#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

// Parquet's hybrid of run lengths and packed bits, which holds levels and a dictionary's codes.
// `bits` is from 1 to 16, and every number must fit in so many.
namespace freshet::work {

void AppendHybrid(std::span<const uint16_t> numbers, int bits, std::string& out);

// The same for `count` copies of one number.
void AppendHybridRun(uint16_t number, size_t count, int bits, std::string& out);

}  // namespace freshet::work
