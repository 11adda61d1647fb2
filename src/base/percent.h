#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet {

// Turns each %XX into its byte. Any other percent sign stays, and so does a plus.
std::string PercentDecode(std::string_view text, uint8_t percent = '%');

}  // namespace freshet
