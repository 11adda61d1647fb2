#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "scan/text/format.h"
#include "sql/ast.h"
#include "statements/arguments.h"
#include "statements/s3_arguments.h"

namespace freshet::statements {

TableCall FilesCall(const sql::Properties& properties);

// The arguments of FILES(), for reading and for writing. Errors are kInvalid or kUnsupported.
class FilesOptions {
 public:
  // It takes `path`, `format`, the layout of CSV, aws.s3.* and `others`. The statement can then
  // reach the path.
  FilesOptions(const Context& context, TableCall call, std::vector<std::string> others);

  const std::string& path() const { return arguments_.Text("path"); }

  // One of `formats`, which are in lower case. Without the argument, the path's ending decides.
  // Throws if there is an option of another format.
  std::string Format(std::initializer_list<std::string> formats) const;
  // The format that the path's ending suggests, or "".
  std::string Extension() const;

  scan::text::CsvFormat Csv() const;

  // Each gives nothing, or an empty list, if the argument is not given.
  std::optional<std::string> Text(const std::string& name) const;
  std::optional<bool> Flag(const std::string& name) const;
  std::optional<int64_t> Count(const std::string& name) const;    // -1 is all there are.
  std::vector<std::string> Names(const std::string& name) const;  // Separated by commas.

 private:
  S3Arguments access_;
  std::vector<std::string> known_;
  Arguments arguments_;
};

}  // namespace freshet::statements
