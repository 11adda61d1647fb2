// Rows pass through a few projections: values are converted, generated columns are computed, and
// one CASE judges each row. Messages are built only in its branches, so good rows never pay for
// them.

#include "table/write/conform.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/strings.h"
#include "plan/printer.h"
#include "plan/walk.h"
#include "scan/terms.h"
#include "sql/parser.h"
#include "table/write/constraints.h"
#include "table/write/conversion.h"
#include "table/write/expressions.h"

namespace freshet::table {
namespace {

using plan::QuoteString;
using scan::FieldName;

constexpr int kLongestRawLine = 1000;

std::string NameOf(const plan::Column& column) { return plan::ColumnName(column.id); }

std::string FirstOf(const std::vector<std::string>& terms) {
  return terms.size() == 1 ? terms.front() : Format("coalesce({})", Join(terms, ", "));
}

class Conformer {
 public:
  Conformer(const Rules& rules, Inputs inputs, const StagingOptions& options, std::string select)
      : rules_(rules), inputs_(std::move(inputs)), options_(options), select_(std::move(select)) {}

  std::string Conform(int64_t first_place) {
    // This window streams, on one thread and so in the order of the input.
    if (!inputs_.sequence && rules_.MergesAtCommit())
      Extend({Format("row_number() OVER () + {} AS input_order", first_place)});
    ConvertColumns(/*generated=*/false);
    ComputeGenerated();
    ConvertColumns(/*generated=*/true);
    if (const std::string verdict = Verdict(); !verdict.empty()) {
      // As a column, so that DuckDB does not copy the conversions into the filter.
      Extend({verdict + " AS is_kept"});
      select_ = Format("FROM ({}) WHERE is_kept", select_);
    }
    return Format("SELECT {} FROM ({})", Join(Results(), ", "), select_);
  }

 private:
  void Extend(const std::vector<std::string>& items) {
    if (!items.empty()) select_ = Format("SELECT *, {} FROM ({})", Join(items, ", "), select_);
  }

  void ConvertColumns(bool generated) {
    std::vector<std::string> items;
    for (const ColumnRules& column : rules_.columns) {
      if (column.generated.empty() == generated) continue;
      std::vector<std::string> terms;
      for (const plan::Column& given : inputs_.values[column.field.id]) {
        terms.push_back(Converted(given, column.type, options_.environment.time_zone));
      }
      for (const plan::Column& stored : inputs_.stored_values[column.field.id]) {
        terms.push_back(scan::InZone(column.field, NameOf(stored), options_.environment.time_zone));
      }
      items.push_back(Format("CAST({} AS {}) AS {}", FirstOf(terms), plan::PrintType(column.type),
                             FieldName(column.field.id)));
    }
    Extend(items);
  }

  void ComputeGenerated() {
    std::vector<std::string> items;
    for (const ColumnRules& column : rules_.columns) {
      // One that reads a dictionary is among the inputs already.
      if (column.generated.empty() || inputs_.values.contains(column.field.id)) continue;
      const plan::ExprPtr expr =
          BindOverTable(*sql::ParseExpression(column.generated), rules_).expr;
      const plan::Column value{.id = inputs_.next_column_id++, .type = expr->type};
      inputs_.values[column.field.id] = {value};
      items.push_back(Format("{} AS {}", PrintOverFields(expr), NameOf(value)));
    }
    Extend(items);
  }

  Flaw UnlessDeleted(Flaw flaw) const {
    if (!inputs_.is_delete) return flaw;
    flaw.condition = Format("({}) AND {} IS NOT TRUE", flaw.condition, NameOf(*inputs_.is_delete));
    return flaw;
  }

  Flaw OfColumn(const ColumnRules& column, const Flaw& flaw) const {
    return std::ranges::contains(rules_.key, column.field.id) ? flaw : UnlessDeleted(flaw);
  }

  // Sorts the values that do not convert into those that make a row bad, and those that do not.
  void FindLosses(std::vector<Flaw>& bad, std::vector<Flaw>& nulled) {
    for (const ColumnRules& column : rules_.columns) {
      const bool is_bad = options_.strict || column.field.required || column.auto_increment;
      const auto add = [&](const std::string& lost, const plan::Column& given) {
        const std::string complaint = " is not a valid " + TypeName(column.type);
        const std::string cause =
            Format("concat({}, {})", Excerpt(NameOf(given), given.type), QuoteString(complaint));
        (is_bad ? bad : nulled).push_back(OfColumn(column, {lost, cause, column.field.name}));
      };
      if (const auto text = inputs_.lost.find(column.field.id); text != inputs_.lost.end()) {
        add(NameOf(text->second) + " IS NOT NULL", text->second);
      }
      for (const plan::Column& given : inputs_.values[column.field.id]) {
        const std::string lost = IsLost(given, column.type, FieldName(column.field.id));
        if (!lost.empty()) add(lost, given);
      }
    }
  }

  std::vector<Flaw> Violations() const {
    std::vector<Flaw> flaws;
    for (const ColumnRules& column : rules_.columns) {
      for (const Flaw& flaw : FlawsOf(column, FieldName(column.field.id))) {
        flaws.push_back(OfColumn(column, flaw));
      }
    }
    for (const auto& [condition, complaint] : inputs_.admissions) {
      std::string cause = QuoteString(complaint);
      const std::set<plan::ColumnId> used = plan::ColumnsUsed(condition);
      for (const ColumnRules& column : rules_.columns) {
        if (!used.contains(column.field.id)) continue;
        const std::string value = FieldName(column.field.id);
        cause += Format(", {}, CASE WHEN {} IS NULL THEN 'NULL' ELSE {} END",
                        QuoteString(Format(", `{}` being ", column.field.name)), value,
                        Excerpt(value, column.type));
      }
      flaws.push_back({PrintOverFields(condition) + " IS NOT TRUE", Format("concat({})", cause)});
    }
    return flaws;
  }

  std::string Message(const Flaw& flaw) const {
    const bool has_place = inputs_.line && !options_.line_noun.empty();
    std::vector<std::string> parts;
    if (has_place) parts = {QuoteString(options_.line_noun + " "), NameOf(*inputs_.line)};
    if (!flaw.column.empty()) {
      parts.push_back(QuoteString(Format("{}olumn `{}`", has_place ? ", c" : "C", flaw.column)));
    }
    parts.insert(parts.end(), {parts.empty() ? "'A row is bad: '" : "': '", flaw.cause});
    if (inputs_.raw_line) {
      parts.push_back(
          Format("'. The row: ' || left({}, {})", NameOf(*inputs_.raw_line), kLongestRawLine));
    }
    return Format("concat({})", Join(parts, ", "));
  }

  std::string Note(NoteCategory category, const std::string& text) const {
    return Format("freshet_note({}, {}, {})", static_cast<int>(category),
                  inputs_.line ? NameOf(*inputs_.line) : "0", text);
  }

  std::string Rejections(const std::vector<Flaw>& flaws) const {
    return Join(flaws, "", [&](const Flaw& flaw) {
      if (!options_.stops_at_bad_row) {
        return Format("WHEN {} THEN NOT {} ", flaw.condition, Note(kBadRowNote, Message(flaw)));
      }
      return Format("WHEN {} THEN freshet_fail({}, concat({}, {})) = 0 ", flaw.condition,
                    static_cast<int>(ErrorKind::kInvalid), QuoteString(options_.complaint),
                    Message(flaw));
    });
  }

  // True, after a note for each value that became NULL.
  std::string NoteNulled(const std::vector<Flaw>& nulled) const {
    if (nulled.empty()) return "true";
    const std::string any = Join(
        nulled, "", [](const Flaw& flaw) { return Format("WHEN {} THEN true ", flaw.condition); });
    const std::string notes = Join(nulled, ", ", [&](const Flaw& flaw) {
      return Format("CASE WHEN {} THEN {} END", flaw.condition, Note(kNulledNote, Message(flaw)));
    });
    return Format("CASE WHEN CASE {}END THEN concat({}) <> '' ELSE true END", any, notes);
  }

  // Whether to keep the row. Empty if all are kept as they are.
  std::string Verdict() {
    std::vector<Flaw> unreadable, nulled;
    if (inputs_.defect) {
      unreadable.push_back({NameOf(*inputs_.defect) + " IS NOT NULL", NameOf(*inputs_.defect)});
    }
    FindLosses(unreadable, nulled);
    std::string branches = Rejections(unreadable);
    if (options_.where) {
      branches += Format("WHEN {} IS NOT TRUE THEN {} <> {} ", PrintOverFields(options_.where),
                         NoteNulled(nulled), Note(kUnselectedNote, "NULL"));
    }
    branches += Rejections(Violations());
    if (branches.empty()) return nulled.empty() ? "" : NoteNulled(nulled);
    return Format("CASE {}ELSE {} END", branches, NoteNulled(nulled));
  }

  std::string SortKey() const {
    if (inputs_.order.empty()) return "NULL::BLOB";
    // Without the string, DuckDB gives a short key as a number.
    return Format("create_sort_key({}, '', 'ASC NULLS FIRST')",
                  Join(inputs_.order, ", ", [](const Inputs::Order& key) {
                    return Format("{}, '{} NULLS {}'", NameOf(key.column),
                                  key.descending ? "DESC" : "ASC",
                                  key.nulls_first ? "FIRST" : "LAST");
                  }));
  }

  std::vector<std::string> Results() {
    std::vector<std::string> items;
    const auto add = [&](const std::string& term, int field) {
      items.push_back(Format("{} AS {}", term, FieldName(field)));
    };
    for (const ColumnRules& column : rules_.columns) {
      const iceberg::Field& field = column.field;
      std::vector<std::string> terms;
      // When clocks go back, the way through the zone would not lead to the same instant.
      if (scan::HasZonedTimestamp(field)) {
        std::ranges::transform(inputs_.stored_values[field.id], std::back_inserter(terms), NameOf);
      }
      terms.push_back(scan::InUtc(field, FieldName(field.id), options_.environment.time_zone));
      add(FirstOf(terms), field.id);
    }
    if (!rules_.MergesAtCommit()) return items;
    add(inputs_.is_delete ? NameOf(*inputs_.is_delete) + " IS TRUE" : "false", kIsDeleteField);
    add(SortKey(), kSortKeyField);
    const std::string sequence = inputs_.sequence ? NameOf(*inputs_.sequence) : "input_order";
    add(Format("{} + {}", sequence, options_.sequence_offset), kSequenceField);
    return items;
  }

  const Rules& rules_;
  Inputs inputs_;
  const StagingOptions& options_;
  std::string select_;
};

}  // namespace

std::string ConformRows(const Rules& rules, const Inputs& inputs, const StagingOptions& options,
                        const std::string& select, int64_t first_place) {
  return Conformer(rules, inputs, options, select).Conform(first_place);
}

}  // namespace freshet::table
