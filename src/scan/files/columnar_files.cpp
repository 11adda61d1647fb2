#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "plan/functions/casts.h"
#include "plan/printer.h"
#include "scan/file_rows.h"
#include "scan/files/files_source.h"
#include "scan/files/stored_schema.h"
#include "scan/terms.h"
#include "storage/input_file.h"

namespace freshet::scan::files {
namespace {

using iceberg::Field;

int WholeDigits(Type type) {
  if (type.kind == TypeKind::kDecimal) return type.precision - type.scale;
  return type == kInt ? 10 : 19;
}

Type MergeNumbers(Type a, Type b) {
  if (a.IsFloating() || b.IsFloating()) return kDouble;
  if (a.IsInteger() && b.IsInteger()) return kBigInt;
  const int scale = std::max(a.scale, b.scale);
  const int precision = std::max(WholeDigits(a), WholeDigits(b)) + scale;
  return precision <= Type::kMaxPrecision ? Type::Decimal(precision, scale) : kVarchar;
}

// A type that holds the values of both. Nothing for nested types of different shapes.
std::optional<Type> Merge(Type a, Type b) {
  if (a == b || b == kNullType) return a;
  if (a == kNullType) return b;
  if (a.IsNumeric() && b.IsNumeric()) return MergeNumbers(a, b);
  if (a.IsTemporal() && b.IsTemporal()) return kDateTime;
  if (!a.IsNested() && !b.IsNested()) {
    return a == kVarbinary || b == kVarbinary ? kVarbinary : kVarchar;
  }
  if (a.kind != b.kind || a.Members().size() != b.Members().size()) return std::nullopt;
  std::vector<Type> members;
  for (size_t i = 0; i < a.Members().size(); ++i) {
    const Member &left = a.Members()[i], &right = b.Members()[i];
    const std::optional<Type> merged = Merge(left.type, right.type);
    if (!merged || !EqualsIgnoreCase(left.name, right.name)) return std::nullopt;
    members.push_back(*merged);
  }
  return a.WithMemberTypes(members);
}

// Files that follow each other and have one schema, as a table of their own.
struct Run {
  iceberg::TableMetadata table;
  std::map<int, size_t> places;  // By column of the source, its place among the table's fields.
  size_t begin = 0, end = 0;     // Among the files.

  const std::vector<Field>& fields() const { return table.schemas.front().fields; }
};

class ColumnarFiles : public FilesSource {
 public:
  ColumnarFiles(FileSet files, const std::string& format, bool allows_missing_columns)
      : FilesSource(std::move(files)) {
    for (const std::string& path : files_.paths) {
      StoredSchema schema = ReadStoredSchema(format, path);
      if (runs_.empty() || runs_.back().fields() != schema.fields)
        StartRun(std::move(schema.fields));
      data_files_.push_back({.path = path,
                             .format = format,
                             .record_count = schema.rows,
                             .size_bytes = storage::InputFile::Open(path)->size()});
      runs_.back().end = data_files_.size();
    }
    if (!allows_missing_columns) RequireAllColumns();
    AddPathColumns();
  }

 private:
  void StartRun(std::vector<Field> fields) {
    Run& run = runs_.emplace_back(Run{.begin = data_files_.size()});
    run.table.schemas = {{.fields = std::move(fields)}};
    run.table.specs = {{}};
    for (size_t place = 0; place < run.fields().size(); ++place) {
      const Field& field = run.fields()[place];
      const auto [known, is_new] = indexes_.try_emplace(ToLower(field.name), columns.size());
      if (is_new) columns.push_back({field.name, kNullType});
      plan::SourceColumn& column = columns[known->second];
      if (run.places.emplace(known->second, place).second) {
        Widen(column, field, files_.paths[run.begin]);
      } else {
        column.unreadable_because = Format("{} has two of that name", files_.paths[run.begin]);
      }
    }
  }

  static void Widen(plan::SourceColumn& column, const Field& field, const std::string& path) {
    const std::optional<Type> type = iceberg::SqlType(field);
    if (const std::optional<Type> merged = type ? Merge(column.type, *type) : std::nullopt) {
      column.type = *merged;
    } else if (type) {
      column.unreadable_because = Format("it is {} in {}, but {} in the files before",
                                         TypeName(*type), path, TypeName(column.type));
    } else {
      column.unreadable_because = Format("it is {} in {}", FieldTypeName(field.type), path);
    }
  }

  void RequireAllColumns() const {
    for (const Run& run : runs_) {
      for (int i = 0; i < std::ssize(columns); ++i) {
        if (run.places.contains(i)) continue;
        Fail(ErrorKind::kInvalid, "The file {} lacks the column `{}`", files_.paths[run.begin],
             columns[i].name);
      }
    }
  }

  std::string ReadOwn(Reader& reader, const std::vector<int>& wanted, Range range,
                      int64_t& bytes) const override {
    for (size_t i = range.begin; i < range.end; ++i) bytes += data_files_[i].size_bytes;
    std::vector<std::string> selects;
    for (auto run = std::ranges::upper_bound(runs_, range.begin, {}, &Run::end);
         run != runs_.end() && run->begin < range.end; ++run) {
      selects.push_back(ReadRun(reader, *run, wanted, range));
    }
    return Join(selects, " UNION ALL ");
  }

  std::string ReadRun(Reader& reader, const Run& run, const std::vector<int>& wanted,
                      Range range) const {
    std::vector<Field> fields;
    std::string terms;
    for (size_t i = 0; i < wanted.size(); ++i) {
      const Type type = columns[wanted[i]].type;
      const auto place = run.places.find(wanted[i]);
      const std::string term = place == run.places.end()
                                   ? plan::PrintLiteral({}, type)
                                   : Term(fields.emplace_back(run.fields()[place->second]), type);
      terms += Format("{} AS t{}, ", term, i);
    }
    std::vector<NumberedFile> numbered;
    for (size_t i = std::max(run.begin, range.begin); i < std::min(run.end, range.end); ++i) {
      numbered.emplace_back(&data_files_[i], i - range.begin);
    }
    return Format("SELECT {}file_index FROM ({})", terms,
                  ReadFileRows(reader.query(), run.table, fields, numbered));
  }

  std::string Term(const Field& field, Type type) const {
    std::string term = InZone(field, FieldName(field.id), files_.time_zone);
    const Type stored = ReadType(field);
    if (stored == type) return term;
    if (type != kVarbinary) return plan::CastSql(term, stored, type);
    return plan::CastSql(plan::CastSql(term, stored, kVarchar), kVarchar, type);
  }

  std::vector<iceberg::DataFile> data_files_;
  std::vector<Run> runs_;
  std::map<std::string, int> indexes_;  // Of `columns`, by their names in lower case.
};

}  // namespace

std::shared_ptr<const plan::Source> OpenColumnarFiles(FileSet files, const std::string& format,
                                                      bool allows_missing_columns) {
  return std::make_shared<ColumnarFiles>(std::move(files), format, allows_missing_columns);
}

}  // namespace freshet::scan::files
