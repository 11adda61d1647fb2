#include "statements/files_options.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/strings.h"
#include "scan/files/listing.h"
#include "storage/files.h"

namespace freshet::statements {
namespace {

// Another scheme is refused by its name, before its credentials are taken for misspellings.
Arguments ReadArguments(const TableCall& call, const std::vector<std::string>& known) {
  for (const auto& [name, given] : call.arguments) {
    const auto* path = std::get_if<std::string>(&given.value);
    if (path != nullptr && EqualsIgnoreCase(name, "path")) storage::Canonical(Trim(*path));
  }
  return {call, known, 0};
}

std::vector<std::string> WithCommon(std::vector<std::string> names) {
  names.insert(names.begin(), {"path", "format", "csv.column_separator", "csv.row_delimiter",
                               "csv.line_delimiter", "csv.enclose", "csv.escape"});
  return names;
}

}  // namespace

TableCall FilesCall(const sql::Properties& properties) {
  TableCall call{"files"};
  for (const sql::Property& property : properties) {
    call.arguments.push_back({property.key, {.value = property.value, .type = kVarchar}});
  }
  return call;
}

FilesOptions::FilesOptions(const Context& context, TableCall call, std::vector<std::string> others)
    : access_(context, call),
      known_(WithCommon(std::move(others))),
      arguments_(ReadArguments(call, known_)) {
  for (const std::string& pattern : scan::files::SplitPatterns(path())) access_.Reach(pattern);
}

std::string FilesOptions::Extension() const {
  const std::string lower = ToLower(path());
  std::string_view name = lower;
  for (const std::string_view packed : {".gz", ".bz2", ".zst", ".lz4"}) {
    if (name.ends_with(packed)) name.remove_suffix(packed.size());
  }
  for (const auto& [ending, format] : {std::pair(".parquet", "parquet"),
                                       {".orc", "orc"},
                                       {".csv", "csv"},
                                       {".tsv", "csv"},
                                       {".json", "json"},
                                       {".jsonl", "json"},
                                       {".ndjson", "json"}}) {
    if (name.ends_with(ending)) return format;
  }
  return "";
}

std::string FilesOptions::Format(std::initializer_list<std::string> formats) const {
  const std::string format = ToLower(Text("format").value_or(Extension()));
  if (format.empty()) {
    Fail(ErrorKind::kInvalid, "files needs the argument 'format': {}", Join(formats, ", "));
  }
  if (!std::ranges::contains(formats, format)) {
    Fail(ErrorKind::kUnsupported, "The format '{:.200}' is not supported here. Choose from: {}",
         format, Join(formats, ", "));
  }
  for (const std::string& name : known_) {
    if (name.contains('.') && !name.starts_with(format + ".") && Text(name)) {
      Fail(ErrorKind::kInvalid, "The argument '{}' does not go with the format {}", name, format);
    }
  }
  return format;
}

scan::text::CsvFormat FilesOptions::Csv() const {
  scan::text::CsvFormat csv;
  const auto read = [&](const char* name, const auto& parse, auto& member) {
    if (const std::optional<std::string> text = Text(name)) member = parse(name, *text);
  };
  read("csv.column_separator", scan::text::ParseDelimiter, csv.column_separator);
  read("csv.line_delimiter", scan::text::ParseDelimiter, csv.row_delimiter);
  read("csv.row_delimiter", scan::text::ParseDelimiter, csv.row_delimiter);
  read("csv.enclose", scan::text::ParseByte, csv.enclose);
  read("csv.escape", scan::text::ParseByte, csv.escape);
  csv.trim_space = Flag("csv.trim_space").value_or(false);
  const std::string lines = Text("csv.skip_header").value_or("0");
  csv.skip_header = ParseInteger(lines).value_or(-1);
  if (csv.skip_header < 0) {
    Fail(ErrorKind::kInvalid, "csv.skip_header must be a number of lines, not '{:.200}'", lines);
  }
  Validate(csv);
  return csv;
}

std::optional<std::string> FilesOptions::Text(const std::string& name) const {
  const TypedValue* given = arguments_.Find(name);
  if (given == nullptr) return std::nullopt;
  if (IsNull(given->value)) Fail(ErrorKind::kInvalid, "The argument '{}' of files is NULL", name);
  return FormatValue(given->value, given->type);
}

std::optional<bool> FilesOptions::Flag(const std::string& name) const {
  return Text(name) ? std::optional(arguments_.Flag(name)) : std::nullopt;
}

std::optional<int64_t> FilesOptions::Count(const std::string& name) const {
  return Text(name) == "-1" ? INT64_MAX : arguments_.PositiveInteger(name);
}

std::vector<std::string> FilesOptions::Names(const std::string& name) const {
  const std::string list = Text(name).value_or("");
  std::vector<std::string> names;
  for (const auto part : std::views::split(list, ',')) {
    std::string_view each = Trim(std::string_view(part));
    if (each.size() > 2 && each.starts_with('`') && each.ends_with('`')) {
      each = each.substr(1, each.size() - 2);
    }
    const auto is_same = [&](const std::string& other) { return EqualsIgnoreCase(other, each); };
    if (each.empty() || std::ranges::any_of(names, is_same)) {
      Fail(ErrorKind::kInvalid, "{} must list different names, not '{:.200}'", name, list);
    }
    names.emplace_back(each);
  }
  return names;
}

}  // namespace freshet::statements
