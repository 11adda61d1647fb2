#include "statements/table_functions.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "scan/sources.h"
#include "sql/parser.h"
#include "statements/snapshot_choice.h"

namespace freshet::statements {
namespace {

// A call's arguments, by the names of the function's parameters.
class Arguments {
 public:
  // The first `positional` parameters may be given without their names.
  Arguments(const TableCall& call, const std::vector<std::string>& parameters, size_t positional)
      : function_(call.function) {
    size_t position = 0;
    for (const auto& [written, value] : call.arguments) {
      if (written.empty() && position == positional) {
        Fail(ErrorKind::kInvalid, "Too many arguments without a name for {}. It takes: {}",
             function_, Join(parameters, ", "));
      }
      const std::string name = written.empty() ? parameters[position++] : ToLower(written);
      if (!std::ranges::contains(parameters, name)) {
        Fail(ErrorKind::kInvalid, "{} has no argument '{:.200}'. It takes: {}.{}", function_,
             written, Join(parameters, ", "), DidYouMean(name, parameters));
      }
      if (!values_.emplace(name, value).second) {
        Fail(ErrorKind::kInvalid, "The argument '{}' of {} is given twice", name, function_);
      }
    }
  }

  const TypedValue* Find(const std::string& name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? nullptr : &found->second;
  }

  const TypedValue& Get(const std::string& name) const {
    const TypedValue* value = Find(name);
    if (value == nullptr) Fail(ErrorKind::kInvalid, "{} needs the argument '{}'", function_, name);
    return *value;
  }

  const std::string& Text(const std::string& name) const {
    const TypedValue& text = Get(name);
    if (text.type != kVarchar || IsNull(text.value)) FailValue(name, "text");
    if (text.value == Value(""))
      Fail(ErrorKind::kInvalid, "The argument '{}' of {} is empty", name, function_);
    return std::get<std::string>(text.value);
  }

  // False if it is not given.
  bool Flag(const std::string& name) const {
    const TypedValue* given = Find(name);
    if (given == nullptr) return false;
    const std::optional<Value> flag = ParseValue(FormatValue(given->value, given->type), kBoolean);
    if (!flag) FailValue(name, "true or false");
    return std::get<bool>(*flag);
  }

 private:
  [[noreturn]] void FailValue(const std::string& name, std::string_view expected) const {
    const TypedValue& given = Get(name);
    Fail(ErrorKind::kInvalid, "The argument '{}' of {} must be {}, not {:.200}", name, function_,
         expected, FormatValue(given.value, given.type));
  }

  std::string function_;
  std::map<std::string, TypedValue> values_;
};

std::shared_ptr<const plan::Source> IcebergScan(const TableCall& call, const TableFinder& tables,
                                                const std::string& zone) {
  const Arguments arguments(call, {"path", "allow_moved_paths", "snapshot_id"}, 1);
  const catalog::TablePtr table =
      tables.by_path(arguments.Text("path"), arguments.Flag("allow_moved_paths"));
  const TypedValue* version = arguments.Find("snapshot_id");
  return SnapshotSource(table, version ? ChooseVersion(*table, *version) : ChooseCurrent(*table),
                        zone);
}

std::vector<std::string> NameParts(const std::string& text) {
  try {
    return sql::ParseTableName(text).parts;
  } catch (const Error&) {
    Fail(ErrorKind::kInvalid,
         "'{:.200}' is neither a name such as catalog.db.table nor a path. Put backquotes around "
         "a part of a name that needs them",
         text);
  }
}

std::shared_ptr<const plan::Source> TableChanges(const TableCall& call, const TableFinder& tables,
                                                 const std::string& zone) {
  const Arguments arguments(call, {"table", "from_snapshot", "to_snapshot", "allow_moved_paths"},
                            3);
  const std::string& name = arguments.Text("table");
  const bool is_path = name.contains('/') && !name.contains('`');
  const bool allow_moved_paths = arguments.Flag("allow_moved_paths");
  if (allow_moved_paths && !is_path) {
    Fail(ErrorKind::kInvalid, "allow_moved_paths needs a metadata file's path, not a table's name");
  }
  const TypedValue& from = arguments.Get("from_snapshot");
  const catalog::TablePtr table =
      is_path ? tables.by_path(name, allow_moved_paths) : tables.by_name(NameParts(name));
  auto source = std::make_shared<scan::ChangesSource>(table, zone);
  if (!IsNull(from.value)) source->before = ChooseVersion(*table, from).snapshot;
  if (const TypedValue* to = arguments.Find("to_snapshot")) {
    source->snapshot = ChooseVersion(*table, *to).snapshot;
  }
  return source;
}

}  // namespace

std::shared_ptr<const plan::Source> CallTableFunction(const TableCall& call,
                                                      const TableFinder& tables,
                                                      const std::string& zone) {
  if (call.function == "iceberg_scan") return IcebergScan(call, tables, zone);
  if (call.function == "table_changes") return TableChanges(call, tables, zone);
  const std::vector<std::string> known = {"iceberg_scan", "table_changes"};
  Fail(ErrorKind::kUnsupported, "Table function '{}' is not supported.{}", call.function,
       DidYouMean(call.function, known));
}

}  // namespace freshet::statements
