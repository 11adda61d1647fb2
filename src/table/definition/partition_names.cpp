// The names of partitions. An automatic one is "p" and its values, joined by underscores.

#include <algorithm>

#include "base/error.h"
#include "base/percent.h"
#include "base/strings.h"
#include "sql/quote.h"
#include "table/definition/partitioning.h"
#include "table/definition/periods.h"

namespace freshet::table {
namespace {

constexpr std::string_view kNullName = "NULL";

// Percent-encodes what would make two names alike.
std::string Escape(const std::string& text, bool is_last) {
  std::string escaped;
  for (const char c : text) {
    const bool is_special = c == '%' || (c == '_' && !is_last) || (c == 'N' && text == kNullName);
    escaped += is_special ? Format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string NamePart(const PartitionExpr& term, const Value& value, bool is_last) {
  if (IsNull(value)) return std::string(kNullName);
  if (term.type.IsTemporal()) return TimeDigits(ToMicros(value, term.type), term.unit, term.type);
  return Escape(FormatValue(value, term.type), is_last);
}

// Lenient: the caller checks that the values give the name back.
Value ParseNamePart(const PartitionExpr& term, std::string_view part) {
  if (part == kNullName) return {};
  if (!term.type.IsTemporal()) return ParseValue(PercentDecode(part), term.type).value_or(Value());
  const std::optional<int64_t> time = ParseTimeDigits(std::string(part));
  return time ? FromMicros(PeriodStart(term, *time), term.type) : Value();
}

Row FindNamed(const std::vector<NamedPartition>& named, const std::string& name) {
  std::vector<std::string> known;
  for (const NamedPartition& partition : named) {
    if (EqualsIgnoreCase(partition.name, name)) return {int64_t{std::ssize(known)}};
    known.push_back(partition.name);
  }
  Fail(ErrorKind::kInvalid, "The table has no partition '{}'.{}", name, DidYouMean(name, known));
}

}  // namespace

std::string Partitioning::NameOf(const Row& key) const {
  if (IsManual()) return named.at(std::get<int64_t>(key.front())).name;
  std::vector<std::string> parts(terms.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = NamePart(terms[i], key[i], i + 1 == parts.size());
  }
  return "p" + Join(parts, "_");
}

Row Partitioning::KeyOf(const std::string& name) const {
  if (kind == Kind::kNone) {
    Fail(ErrorKind::kInvalid, "The table is not partitioned, so it has no partition '{}'", name);
  }
  if (IsManual()) return FindNamed(named, name);
  Row key;
  std::string_view rest = std::string_view(name).substr(name.empty() ? 0 : 1);
  for (const PartitionExpr& term : terms) {
    const size_t end = &term == &terms.back() ? rest.size() : std::min(rest.find('_'), rest.size());
    key.push_back(ParseNamePart(term, rest.substr(0, end)));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  if (NameOf(key) != name) {
    Fail(ErrorKind::kInvalid,
         "'{}' is not the name of a partition by {}. SHOW PARTITIONS lists the names", name,
         Join(terms, ", ", [&](const PartitionExpr& term) { return TermText(term); }));
  }
  return key;
}

std::string Partitioning::TermText(const PartitionExpr& term) const {
  if (!term.text.empty()) return term.text;
  std::string column =
      sql::QuoteName(std::ranges::find(fields, term.fields.front(), &iceberg::Field::id)->name);
  if (term.kind == PartitionExpr::Kind::kColumn) return column;
  return term.kind == PartitionExpr::Kind::kTruncated
             ? Format("date_trunc('{}', {})", term.unit, column)
             : Format("time_slice({}, INTERVAL {} {})", column, term.count, ToUpper(term.unit));
}

}  // namespace freshet::table
