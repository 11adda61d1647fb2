#include "table/wide_output.h"

#include "plan/printer.h"

namespace freshet::table {
namespace {

// A row group takes half of this.
constexpr int64_t kFileBytes = 8 << 20;

// With the names that DuckDB knows the members of a struct by.
Type AsPrinted(Type type) {
  if (!type.IsNested()) return type;
  std::vector<Type> types;
  std::vector<Member> members;
  for (const Member& member : type.Members()) {
    types.push_back(AsPrinted(member.type));
    members.push_back({plan::MemberName(members.size()), types.back()});
  }
  if (type.kind == TypeKind::kStruct) return Type::Struct(std::move(members));
  return type.WithMemberTypes(types);
}

}  // namespace

work::TableOutput WideOutput(const std::string& folder, std::span<const work::Term> columns) {
  std::vector<iceberg::Field> fields;
  fields.reserve(columns.size());
  for (const auto& [name, type] : columns)
    fields.push_back(
        {static_cast<int>(fields.size()) + 1, name, iceberg::StoredType(AsPrinted(type))});
  iceberg::NumberNestedFields(fields, static_cast<int>(fields.size()));
  work::TableOutput output{
      .folder = folder, .codec = "lz4", .target_file_bytes = kFileBytes, .writes_empty_file = true};
  for (const iceberg::Field& field : fields) output.columns.push_back({field, field.name});
  return output;
}

std::set<std::string> NullColumns(const work::WrittenFile& file,
                                  std::span<const work::Term> columns) {
  std::set<std::string> names;
  for (const iceberg::ColumnStats& stats : file.columns) {
    if (stats.field_id <= std::ssize(columns) && stats.null_count == file.rows)
      names.insert(columns[stats.field_id - 1].sql);
  }
  return names;
}

}  // namespace freshet::table
