#include "table/slice.h"

#include "base/format.h"
#include "base/value.h"

namespace freshet::table {

std::vector<Slice> Slice::Cut(int64_t parts) const {
  const Int128 width = Int128{last} - first + 1;
  std::vector<Slice> slices;
  for (int64_t i = 0; i < parts && parts <= width; ++i) {
    slices.push_back({static_cast<int64_t>(first + width * i / parts),
                      static_cast<int64_t>(first + width * (i + 1) / parts - 1)});
  }
  return slices;
}

std::string Slice::Restrict(const std::string& select) const {
  if (*this == Slice()) return select;
  return Format("SELECT * FROM ({}) WHERE {}", select, Holds("hi"));
}

std::string Slice::Holds(const std::string& column) const {
  return Format("{} BETWEEN '{}'::BIGINT AND '{}'::BIGINT", column, first, last);
}

}  // namespace freshet::table
