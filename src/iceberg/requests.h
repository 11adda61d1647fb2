#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "iceberg/json.h"
#include "iceberg/metadata.h"

// What clients of a REST catalog ask it to do with a table. A request that is malformed, or would
// not give sound metadata, throws kInvalid. No file is touched.
namespace freshet::iceberg {

// Runs `read`, which takes a request apart with the functions of json.h.
template <typename Read>
auto ReadingRequest(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    Fail(ErrorKind::kInvalid, "The request is malformed: {}", error.what());
  }
}

struct CreateRequest {
  std::string name;
  bool is_staged = false;  // The table is to appear only with a later commit.
  // With new field ids, and the location that was asked for, if any.
  TableMetadata table;
};

CreateRequest ParseCreateRequest(std::string_view body);

// Requirements, and the updates to make if they hold.
class CommitRequest {
 public:
  explicit CommitRequest(std::string_view body);

  // If it ends a staged creation, the uuid that it gives the table.
  std::optional<std::string> CreatedUuid() const;

  // The snapshot at which it requires the branch main to be.
  std::optional<int64_t> RequiredHead() const;

  // The next version, or nothing if it would be no different. For a creation, `base` is the staged
  // table. Throws kConflict if a requirement fails, or a new snapshot's numbers are taken.
  std::optional<TableMetadata> ApplyTo(const TableMetadata& base) const;

 private:
  std::shared_ptr<const Json> body_;
};

}  // namespace freshet::iceberg
