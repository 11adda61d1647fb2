#include "table/dictionary/dictionary.h"

#include <algorithm>

#include "catalog/catalogs.h"
#include "plan/dictionaries.h"
#include "scan/sources.h"
#include "table/definition/rules.h"
#include "table/write/transaction.h"

namespace freshet::table {

plan::Dictionary DescribeDictionary(const std::shared_ptr<const plan::Source>& source) {
  const auto* stored = dynamic_cast<const scan::IcebergSource*>(source.get());
  const bool is_table = stored && stored->table->kind == catalog::TableKind::kTable &&
                        stored->fields.size() == stored->columns.size();
  const Rules rules = is_table ? ReadRules(*stored->table->metadata) : Rules();
  if (rules.model != KeyModel::kPrimary) {
    Fail(ErrorKind::kInvalid, "{}.{} cannot be a dictionary, as it is not a PRIMARY KEY table",
         source->database, source->name);
  }
  // A materialized view sees only the columns that the table had when the view was made.
  const auto index_of = [&](int field) -> std::optional<int> {
    const auto found = std::ranges::find(stored->fields, field, &iceberg::Field::id);
    if (found == stored->fields.end()) return std::nullopt;
    return static_cast<int>(found - stored->fields.begin());
  };
  plan::Dictionary dictionary{source};
  for (const int field : rules.key) {
    if (!index_of(field)) {
      Fail(ErrorKind::kInvalid, "The dictionary {}.{} now has another key", source->database,
           source->name);
    }
    dictionary.key.push_back(*index_of(field));
  }
  if (const ColumnRules* id = rules.AutoIncrement()) dictionary.id = index_of(id->field.id);
  return dictionary;
}

std::shared_ptr<const plan::Source> Dictionaries::Load(const std::string& database,
                                                       const std::string& name) const {
  const catalog::TablePtr table = transaction
                                      ? transaction->Load(database, name)
                                      : tables->catalogs().builtin().LoadTable(database, name);
  if (transaction) transaction->MarkRead(*table);
  return std::make_shared<const scan::IcebergSource>(table, "UTC");
}

}  // namespace freshet::table
