#include "table/load/text_feed.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "plan/calls.h"
#include "plan/coercion.h"
#include "plan/sketches.h"
#include "plan/walk.h"
#include "table/load/header_names.h"
#include "table/write/expressions.h"

namespace freshet::table {
namespace {

namespace text = scan::text;
using plan::ExprPtr;
using plan::MakeCall;
using Kind = text::TextColumn::Kind;

constexpr std::string_view kOperation = "__op";

constexpr std::string_view kConversions[] = {
    "str_to_date", "str2date",  "from_unixtime",      "from_days",       "parse_json",
    "from_base64", "to_bitmap", "bitmap_from_string", "base64_to_bitmap"};

ExprPtr TextLiteral(std::string text) { return plan::MakeLiteral(std::move(text), kVarchar); }
ExprPtr IsGiven(ExprPtr expr) { return MakeCall("not", {MakeCall("is_null", {std::move(expr)})}); }

bool TakesDeletes(const Rules& rules) {
  return rules.model == KeyModel::kPrimary || rules.model == KeyModel::kUnique;
}

// The names of a record's fields: those that `columns` lists, or else the table's own.
std::vector<text::TextField> FieldsOf(const StreamOptions& options, const Rules& rules) {
  std::vector<text::TextField> fields;
  std::set<std::pair<std::string, bool>> seen;
  for (const sql::LoadColumn& column : options.columns) {
    if (!seen.emplace(ToLower(column.name), column.value == nullptr).second) {
      Fail(ErrorKind::kInvalid, "The header 'columns' names '{}' twice", column.name);
    }
    if (!column.value) fields.push_back({column.name});
  }
  if (!fields.empty()) return fields;
  for (const ColumnRules& column : rules.columns) {
    if (column.generated.empty()) fields.push_back({column.field.name});
  }
  return fields;
}

bool IsOperation(const text::TextField& field) { return EqualsIgnoreCase(field.name, kOperation); }

// In JSON, __op counts whether or not it is listed, and needs no path.
void AdaptToJson(const std::vector<text::JsonPath>& paths, std::vector<text::TextField>& fields) {
  const size_t listed = fields.size();
  if (std::ranges::none_of(fields, IsOperation)) fields.push_back({std::string(kOperation)});
  if (paths.empty()) return;
  if (paths.size() != listed && !(paths.size() + 1 == listed && IsOperation(fields[listed - 1]))) {
    Fail(ErrorKind::kInvalid,
         "The header 'jsonpaths' has {} paths for {} fields. Name one field for each in 'columns'",
         paths.size(), listed);
  }
  for (size_t i = 0; i < paths.size(); ++i) fields[i].path = paths[i];
}

// Whether `expr` reads its first argument as another type, and gives NULL if it cannot.
bool Converts(const plan::Expr& expr) {
  if (plan::IsCall(expr, "cast")) {
    return !expr.args[0]->type.IsNested() && !plan::IsWidening(expr.args[0]->type, expr.type) &&
           !expr.args[0]->type.IsBytes();
  }
  return std::ranges::any_of(kConversions, [&](auto name) { return plan::IsCall(expr, name); });
}

// The first text that `expr` fails to convert, in the branches that it takes. Null if it has no
// conversion.
ExprPtr Unconverted(const ExprPtr& expr) {
  const ExprPtr none = plan::MakeLiteral({}, kVarchar);
  std::vector<ExprPtr> parts;
  if (plan::IsCall(*expr, "case") || plan::IsCall(*expr, "if")) {
    for (size_t i = 0; i < expr->args.size(); ++i) {
      const bool is_condition = i % 2 == 0 && i + 1 < expr->args.size();
      const ExprPtr part = is_condition ? expr->args[i] : Unconverted(expr->args[i]);
      parts.push_back(part ? part : none);
    }
    return MakeCall("case", std::move(parts));
  }
  for (const ExprPtr& argument : expr->args) {
    if (ExprPtr part = Unconverted(argument)) parts.push_back(std::move(part));
  }
  if (plan::IsCall(*expr, "json_query") && expr->args[0]->type == kVarchar) {
    if (ExprPtr part = Unconverted(MakeCall("parse_json", {expr->args[0]})))
      parts.push_back(std::move(part));
  }
  if (Converts(*expr)) {
    const ExprPtr text =
        MakeCall("nullif", {plan::MakeCast(expr->args[0], kVarchar), TextLiteral("")});
    parts.push_back(MakeCall("case", {IsGiven(expr), none, text}));
  }
  return parts.empty() ? nullptr : MakeCall("coalesce", std::move(parts));
}

class FeedBuilder {
 public:
  FeedBuilder(text::TextInput input, const Rules& rules, const StagingOptions& staging)
      : fields_(input.fields),
        source_(std::make_shared<text::TextSource>(std::move(input))),
        rules_(rules),
        staging_(staging) {
    // To an expression, the fields are a table of text.
    for (size_t i = 0; i < fields_.size(); ++i) {
      const ExprPtr field = Show({Kind::kValue, i, kVarchar});
      record_.columns.push_back({{.id = field->column, .name = fields_[i].name}, kVarchar});
    }
  }

  Feed Build(const std::vector<sql::LoadColumn>& columns) {
    feed_.line = Show({.kind = Kind::kLine, .type = kBigInt});
    feed_.sequence = Show({.kind = Kind::kOffset, .type = kBigInt});
    feed_.raw_line = Show({Kind::kRecord});
    feed_.defect = Show({Kind::kDefect});
    for (const sql::LoadColumn& column : columns) {
      if (column.value) InHeader("columns", [&] { Derive(column); });
    }
    for (size_t field = 0; field < fields_.size(); ++field) Pass(field);
    feed_.root = Scan();
    feed_.next_column_id = static_cast<plan::ColumnId>(shown_.size()) + 1;
    return std::move(feed_);
  }

 private:
  // The source's column i has the id i + 1.
  ExprPtr Show(text::TextColumn column) {
    const bool is_field = column.kind == Kind::kValue;
    const int index = source_->Add(is_field ? fields_[column.field].name : "", column);
    const plan::SourceColumn& added = source_->columns[index];
    return plan::MakeColumn(shown_.emplace_back(index + 1, added.name, added.type));
  }

  void Derive(const sql::LoadColumn& column) {
    const ExprPtr value =
        BindOverTable(*column.value, record_, staging_.environment, staging_.dictionaries).expr;
    if (EqualsIgnoreCase(column.name, kOperation)) return SetOperation(value);
    const ColumnRules& target = FindColumn(rules_, column.name);
    if (value->kind == plan::ExprKind::kColumn) return Give(value->column - 1, target);
    // Empty text is NULL here as it is in a field.
    const bool is_parsed =
        value->type == kVarchar && target.type != kVarchar && target.type != kVarbinary;
    feed_.values.emplace(target.field.id,
                         is_parsed ? MakeCall("nullif", {value, TextLiteral("")}) : value);
    if (const ExprPtr text = Unconverted(value)) {
      feed_.lost[target.field.id] =
          MakeCall("case", {IsGiven(value), plan::MakeLiteral({}, kVarchar), text});
    }
  }

  void Give(size_t field, const ColumnRules& column) {
    if (column.type.IsSketch()) {
      Fail(ErrorKind::kInvalid, "Column `{}` is {}, so the header 'columns' must derive it{}",
           column.field.name, TypeName(column.type), plan::HowToMake(column.type));
    }
    feed_.values.emplace(column.field.id, Show({Kind::kValue, field, column.type}));
    if (column.type == kVarchar) return;
    feed_.lost[column.field.id] = Show({Kind::kUnconverted, field, column.type});
  }

  // Gives a field to the column of its name, unless that is derived or there is none.
  void Pass(size_t field) {
    if (IsOperation(fields_[field])) {
      if (!has_operation_) SetOperation(plan::MakeColumn(shown_[field]));
      return;
    }
    const auto column = std::ranges::find_if(rules_.columns, [&](const ColumnRules& candidate) {
      return EqualsIgnoreCase(candidate.field.name, fields_[field].name);
    });
    if (column == rules_.columns.end() || feed_.values.contains(column->field.id)) return;
    Give(field, *column);
  }

  void SetOperation(const ExprPtr& value) {
    has_operation_ = true;
    const ExprPtr word = MakeCall("lower", {plan::MakeCast(value, kVarchar)});
    const auto is = [&](const char* number, const char* name) {
      return MakeCall("in", {MakeCall("coalesce", {word, TextLiteral("0")}), TextLiteral(number),
                             TextLiteral(name)});
    };
    ExprPtr is_sound = is("0", "upsert");
    std::string rule = "', but only a PRIMARY KEY or UNIQUE KEY table takes deletes";
    if (TakesDeletes(rules_)) {
      feed_.is_delete = is("1", "delete");
      is_sound = MakeCall("or", {is_sound, feed_.is_delete});
      rule = "', and neither 0 (upsert) nor 1 (delete)";
    }
    const ExprPtr cause = MakeCall("concat", {TextLiteral("__op is '"), word, TextLiteral(rule)});
    feed_.defect =
        MakeCall("case", {MakeCall("or", {IsGiven(feed_.defect), is_sound}), feed_.defect, cause});
  }

  // Of only the columns in use, as each costs time.
  plan::NodePtr Scan() const {
    std::set<plan::ColumnId> used;
    const auto use = [&](const ExprPtr& expr) {
      if (expr) used.merge(plan::ColumnsUsed(expr));
    };
    for (const auto& [id, value] : feed_.values) use(value);
    for (const auto& [id, text] : feed_.lost) use(text);
    for (const ExprPtr& expr :
         {feed_.is_delete, feed_.line, feed_.sequence, feed_.raw_line, feed_.defect}) {
      use(expr);
    }
    plan::Scan scan{source_};
    std::vector<plan::Column> columns;
    for (const plan::ColumnId id : used) {
      scan.source_columns.push_back(id - 1);
      columns.push_back(shown_[id - 1]);
    }
    return plan::MakeNode(std::move(scan), {}, std::move(columns));
  }

  const std::vector<text::TextField> fields_;
  const std::shared_ptr<text::TextSource> source_;
  const Rules& rules_;
  const StagingOptions& staging_;
  std::vector<plan::Column> shown_;
  Rules record_;
  Feed feed_;
  bool has_operation_ = false;
};

}  // namespace

Feed TextFeed(text::TextInput input, const StreamOptions& options, const Rules& rules,
              const StagingOptions& staging) {
  input.format = options.format;
  input.time_zone = staging.environment.time_zone;
  input.fields = FieldsOf(options, rules);
  if (const auto* json = std::get_if<text::JsonFormat>(&options.format)) {
    if (json->is_debezium && !TakesDeletes(rules)) {
      Fail(ErrorKind::kInvalid, "The header 'envelope' needs a PRIMARY KEY or UNIQUE KEY table");
    }
    const bool lists_fields =
        std::ranges::any_of(options.columns, [](const auto& column) { return !column.value; });
    if (options.partial_update && rules.IsKeyed() && !lists_fields && options.json_paths.empty()) {
      Fail(ErrorKind::kInvalid,
           "A partial update in JSON needs the header 'columns', to list the keys that it changes. "
           "Otherwise every key that a record lacks would be set to NULL");
    }
    AdaptToJson(options.json_paths, input.fields);
  }
  Feed feed = FeedBuilder(std::move(input), rules, staging).Build(options.columns);
  if (feed.values.empty()) {
    Fail(ErrorKind::kInvalid, "The header 'columns' names none of the table's columns");
  }
  return feed;
}

}  // namespace freshet::table
