#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "base/value.h"
#include "engine/column_view.h"
#include "work/sink/layout.h"

// Values in Parquet's plain encoding, except that a boolean takes a byte.
namespace freshet::work {

// Whether that is how the column holds them.
bool IsStoredAsItIs(const Leaf& leaf, const engine::ColumnView& column);

// Takes a value's bytes from a column of the leaf's SqlType. Throws kInvalid or kOverflow, naming
// the leaf, if it cannot hold the value. REQUIRES: it has a width.
void AppendPlainValue(const Leaf& leaf, std::string_view bytes, std::string& plain);

// The Value, as iceberg/schema.h defines it.
Value ReadPlainValue(const Leaf& leaf, std::string_view plain);

// Gives the end of the copy. Most strings are short, and then a call of memcpy would cost more.
inline char* PutText(char* out, std::string_view text) {
  const auto copy_ends = [&]<size_t kBytes> {
    std::memcpy(out, text.data(), kBytes);
    std::memcpy(out + text.size() - kBytes, text.data() + text.size() - kBytes, kBytes);
    return out + text.size();
  };
  if (text.size() > 32) return static_cast<char*>(mempcpy(out, text.data(), text.size()));
  if (text.size() >= 16) return copy_ends.operator()<16>();
  if (text.size() >= 8) return copy_ends.operator()<8>();
  if (text.size() >= 4) return copy_ends.operator()<4>();
  if (text.size() >= 2) return copy_ends.operator()<2>();
  return text.empty() ? out : copy_ends.operator()<1>();
}

}  // namespace freshet::work
