#include "base/setting_values.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/setting_table.h"
#include "base/strings.h"
#include "base/value.h"

namespace freshet {
namespace {

// The modes that ask for what Freshet does anyway, or that concern what it does not have.
constexpr std::string_view kHarmlessSqlModes =
    "ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,"
    "NO_ENGINE_SUBSTITUTION,NO_AUTO_CREATE_USER,ERROR_IF_OVERFLOW";

// A setting of the server is named by the caller, who knows the flag or the line that gave it.
[[noreturn]] void FailValue(const Setting& setting, std::string_view text,
                            std::string_view expected) {
  if (!setting.is_variable()) Fail(ErrorKind::kInvalid, "'{}' is not {}.", text, expected);
  Fail(ErrorKind::kInvalid, "Variable '{}' cannot be '{}'. It takes {}", setting.name, text,
       expected);
}

std::string CanonicalSqlMode(std::string_view text) {
  const std::vector<std::string> harmless = SplitTrimmed(kHarmlessSqlModes, ",");
  const std::vector<std::string> modes = SplitTrimmed(ToUpper(text), ",");
  for (const std::string& mode : modes) {
    if (std::ranges::contains(harmless, mode)) continue;
    Fail(ErrorKind::kUnsupported, "The sql_mode '{}' is not supported.{}", mode,
         DidYouMean(mode, harmless));
  }
  return Join(modes, ",");
}

std::string CanonicalChoice(const Setting& setting, std::string_view text) {
  const std::vector<std::string> choices = SplitTrimmed(setting.choices, ",");
  for (const std::string& choice : choices) {
    if (EqualsIgnoreCase(choice, text)) return choice;
  }
  FailValue(setting, text, (setting.is_variable() ? "" : "one of ") + Join(choices, ", "));
}

std::string CanonicalBoolean(const Setting& setting, std::string_view text) {
  const std::string word = ToLower(text);
  if (word == "true" || word == "on" || word == "1") return "true";
  if (word == "false" || word == "off" || word == "0") return "false";
  FailValue(setting, text, "true or false");
}

std::string CanonicalInteger(const Setting& setting, std::string_view text) {
  // StarRocks' scripts give -1 to some tuning variables.
  const int64_t lowest = setting.has_effect() ? setting.lowest : INT64_MIN;
  const std::optional<int64_t> number = ParseInteger(text);
  if (number && *number >= lowest && *number <= setting.highest) return std::to_string(*number);
  if (lowest == INT64_MIN) FailValue(setting, text, "an integer");
  if (setting.highest == INT64_MAX) {
    FailValue(setting, text,
              lowest == 0 ? "an integer that is not negative"
                          : Format("an integer of at least {}", lowest));
  }
  FailValue(setting, text,
            Format("a {} from {} to {}",
                   setting.placeholder == "SECONDS" ? "number of seconds" : "whole number", lowest,
                   setting.highest));
}

std::string CanonicalIntegers(const Setting& setting, std::string_view text) {
  std::vector<std::string> numbers;
  for (const std::string& item : setting.Items(text)) {
    const std::string number = CanonicalInteger(setting, item);
    if (number != "0" && std::ranges::contains(numbers, number)) {
      Fail(ErrorKind::kInvalid, "{} is given twice.", number);
    }
    numbers.push_back(number);
  }
  if (numbers.empty()) FailValue(setting, text, "a list of numbers");
  return Join(numbers, ",");
}

// StarRocks notes each disk's kind after a comma, as in "/a,medium:SSD;/b".
std::string CanonicalFolders(const Setting& setting, std::string_view text) {
  std::vector<std::string> folders;
  for (const std::string& item : setting.Items(text)) {
    const std::string lower = ToLower(item);
    const size_t note =
        std::min({lower.find(",medium:"), lower.find(", medium:"), lower.find(",capacity:")});
    const std::string folder(Trim(std::string_view(item).substr(0, note)));
    if (!folder.empty() && !std::ranges::contains(folders, folder)) folders.push_back(folder);
  }
  if (folders.empty()) FailValue(setting, text, "a list of folders");
  return Join(folders, ";");
}

// SQL reads a variable's size as a number of bytes. A negative one stands for no limit.
std::string CanonicalVariableSize(const Setting& setting, std::string_view text) {
  if (const std::optional<int64_t> bytes = ParseInteger(text)) {
    return std::to_string(std::max<int64_t>(*bytes, 0));
  }
  try {
    return std::to_string(ParseBytes(text));
  } catch (const Error&) {
    FailValue(setting, text, "a size, such as 1048576, '512MB' or '4G'");
  }
}

std::string CanonicalSize(const Setting& setting, std::string_view text) {
  if (setting.is_variable()) {
    std::string bytes = CanonicalVariableSize(setting, text);
    if (ParseInteger(bytes) < setting.lowest) {
      FailValue(setting, text, "a size of at least " + FormatBytes(setting.lowest));
    }
    return bytes;
  }
  const bool is_share = setting.kind == Setting::Kind::kSizeOrShare && text.ends_with('%');
  const int64_t amount = is_share ? ParseSizeOrShare(text, 100) : ParseBytes(text);
  if (amount == 0 && setting.lowest > 0) Fail(ErrorKind::kInvalid, "It must be above zero.");
  if (!is_share && amount < setting.lowest) {
    FailValue(setting, text, "a size of at least " + FormatBytes(setting.lowest));
  }
  if (!is_share && amount > setting.highest) {
    FailValue(setting, text, "a size of at most " + FormatBytes(setting.highest));
  }
  return std::string(text);
}

}  // namespace

std::vector<std::string> SplitTrimmed(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of(separators));
    if (!Trim(part).empty()) parts.emplace_back(Trim(part));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
  }
  return parts;
}

int64_t ParseSizeOrShare(std::string_view text, int64_t whole_bytes) {
  if (!text.ends_with('%')) return ParseBytes(text);
  const std::optional<int64_t> percent = ParseInteger(Trim(text.substr(0, text.size() - 1)));
  if (!percent || *percent < 0 || *percent > 100) {
    Fail(ErrorKind::kInvalid, "'{}' is not a whole percentage from 0% to 100%.", text);
  }
  return whole_bytes / 100 * *percent + whole_bytes % 100 * *percent / 100;
}

Type Setting::type() const {
  if (kind == Kind::kBoolean) return kBoolean;
  if (kind == Kind::kInteger || (kind == Kind::kSize && is_variable())) return kBigInt;
  return kind == Kind::kNumber ? kDouble : kVarchar;
}

std::vector<std::string> Setting::Items(std::string_view text) const {
  return SplitTrimmed(text, kind == Kind::kFolders ? ";" : ",;");
}

std::string Setting::Canonical(std::string_view text) const {
  switch (kind) {
    case Kind::kBoolean:
      return CanonicalBoolean(*this, text);
    case Kind::kInteger:
      return CanonicalInteger(*this, text);
    case Kind::kNumber:
      if (!ParseValue(text, kDouble)) FailValue(*this, text, "a number");
      break;
    case Kind::kText:
      if (name == "sql_mode") return CanonicalSqlMode(text);
      if (!choices.empty()) return CanonicalChoice(*this, text);
      break;
    case Kind::kSize:
    case Kind::kSizeOrShare:
      return CanonicalSize(*this, text);
    case Kind::kIntegers:
      return CanonicalIntegers(*this, text);
    case Kind::kFolders:
      return CanonicalFolders(*this, text);
  }
  return std::string(text);
}

}  // namespace freshet
