#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/bitmap/bitmap.h"

// The forms in which users bring bitmaps and take them away. Readers throw kInvalid for bad input.
namespace freshet::engine {

// StarRocks' binary encoding.
Bitmap FromStarRocks(std::string_view bytes);
std::string ToStarRocks(Bitmap bitmap);

// The same in Base64. Line breaks are skipped, and the padding is optional.
Bitmap FromBase64(std::string_view text);

// Portable Roaring, of 32 or 64 bits.
Bitmap FromRoaring(std::string_view bytes);

// Numbers between commas. Gives nothing for other text.
std::optional<Bitmap> FromList(std::string_view text);
std::string ToList(const Bitmap& bitmap);

}  // namespace freshet::engine
