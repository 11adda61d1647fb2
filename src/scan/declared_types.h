#pragma once

#include <map>
#include <optional>

#include "base/type.h"
#include "iceberg/metadata.h"

namespace freshet::scan {

// The types that a table's columns were declared with, where Iceberg has no such type: TINYINT,
// SMALLINT, LARGEINT, JSON and the sketches, at any depth. A table property lists them by field id.
class DeclaredTypes {
 public:
  DeclaredTypes() = default;
  explicit DeclaredTypes(const iceberg::Properties& properties);

  // Otherwise as iceberg::SqlType.
  std::optional<Type> Of(const iceberg::Field& field) const;

  // REQUIRES: the field has the iceberg::StoredType of `declared`, with ids.
  void Add(const iceberg::Field& field, Type declared);
  void Write(iceberg::Properties& properties) const;

 private:
  std::map<int, Type> types_;
};

}  // namespace freshet::scan
