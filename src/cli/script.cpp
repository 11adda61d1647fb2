#include "cli/script.h"

#include <algorithm>
#include <cstdio>

#include "base/stop.h"
#include "cli/streams.h"
#include "sql/location.h"
#include "sql/parser.h"

namespace freshet::cli {
namespace {

// The place just after `text`.
sql::Location EndOf(std::string_view text) {
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  const std::string_view last_line = text.substr(text.rfind('\n') + 1);
  return {.line = 1 + static_cast<int>(std::ranges::count(text, '\n')),
          .column = 1 + static_cast<int>(std::ranges::count_if(last_line, starts_character))};
}

// Errors count from the start of their statement (see sql::ThrowAt), but people from the script's.
std::string PlaceInScript(const char* message, sql::Location start) {
  sql::Location at;
  int length = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): we printed these numbers.
  std::sscanf(message, "Line %d, column %d: %n", &at.line, &at.column, &length);
  if (length == 0) return Format("Line {}: {}", start.line, message);
  if (at.line == 1) at.column += start.column - 1;
  return Format("Line {}, column {}: {}", start.line + at.line - 1, at.column, message + length);
}

}  // namespace

bool RunScript(statements::Session& session, std::string_view script, OutputStyle style,
               const std::stop_token& stop) {
  for (const std::string_view statement : sql::SplitStatements(script)) {
    try {
      ThrowIfStopped(stop);
      const std::unique_ptr<Printer> printer = MakePrinter(style);
      session.Execute(statement, *printer, stop);
      printer->End();
    } catch (const Error& error) {
      const sql::Location start = EndOf(script.substr(0, statement.data() - script.data()));
      PrintError(PlaceInScript(error.what(), start));
      return false;
    }
  }
  return true;
}

}  // namespace freshet::cli
