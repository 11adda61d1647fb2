#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet {

// From the operating system's generator, so fit for ids and seeds.
uint64_t RandomBits();

// A version 4 UUID in its usual text form. Its last 32 bits are a checksum of the 90 random ones,
// by which Freshet tells the files that it has named from those of other engines.
std::string RandomUuid();

enum class UuidMaker { kNone, kOther, kFreshet };

// Who made the first UUID in the text.
UuidMaker MakerOfUuid(std::string_view text);

}  // namespace freshet
