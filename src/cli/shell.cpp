#include "cli/shell.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <optional>

#include "base/format.h"
#include "base/strings.h"
#include "base/version.h"
#include "cli/script.h"
#include "sql/parser.h"

namespace freshet::cli {
namespace {

constexpr int kStopCheckMillis = 50;

// On standard error, so that results can be redirected without it.
void Say(const std::string& text) { std::fputs(text.c_str(), stderr); }

// The terminal does the editing, and hands over one line at most for each read. Gives nothing at
// the end of input or on a stop.
std::optional<std::string> ReadLine(const std::stop_token& stop) {
  std::string line;
  while (!line.ends_with('\n')) {
    if (stop.stop_requested()) return std::nullopt;
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, kStopCheckMillis) <= 0) continue;
    std::array<char, 4096> chunk{};
    const ssize_t count = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count <= 0) return std::nullopt;
    line.append(chunk.data(), count);
  }
  return line;
}

bool IsExit(std::string_view line) {
  line = Trim(line);
  if (line.ends_with(';')) line.remove_suffix(1);
  return EqualsIgnoreCase(line, "exit") || EqualsIgnoreCase(line, "quit") || line == "\\q";
}

}  // namespace

void RunShell(statements::Session& session, OutputStyle style, StopSignals& signals) {
  Say(Format("Freshet {}. End each statement with ';'. Type 'exit' to leave.\n", Version()));
  std::string typed;
  while (signals.received() == 0) {
    Say(typed.empty() ? "freshet> " : "      -> ");
    const std::optional<std::string> line = ReadLine(signals.token());
    if (!line) {
      Say("\n");
      if (signals.received() == 0) return;
      typed.clear();
    } else if (typed.empty() && IsExit(*line)) {
      return;
    } else {
      typed += *line;
      if (sql::EndsStatement(typed)) {
        RunScript(session, typed, style, signals.token());
        typed.clear();
      }
      if (Trim(typed).empty()) typed.clear();
    }
    signals.ForgetInterrupt();
  }
}

}  // namespace freshet::cli
