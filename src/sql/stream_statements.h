#pragma once

#include <optional>
#include <string>

#include "sql/ast.h"
#include "sql/clauses.h"

namespace freshet::sql {

struct CreateStream {
  Name name;
  bool if_not_exists = false;
  bool on_view = false;  // It said VIEW, which fits both kinds, rather than TABLE.
  Name source;
  // With neither, the stream starts with all existing rows.
  bool from_now = false;
  std::optional<std::string> from_snapshot;  // An id, or the name of a branch or tag.
  std::string comment;
};

struct DropStream {
  Name name;
  bool if_exists = false;
};

struct ShowStreams {
  Name database;  // Optional.
  ShowFilter filter;
};

}  // namespace freshet::sql
