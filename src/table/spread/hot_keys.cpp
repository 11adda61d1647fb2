#include "table/spread/hot_keys.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/format.h"
#include "base/profile.h"
#include "plan/calls.h"
#include "plan/functions/function.h"
#include "plan/printer.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;

constexpr size_t kMostHotKeys = 64;

ExprPtr IfHot(const ExprPtr& hash, const HotKeys& keys, ExprPtr then, ExprPtr otherwise) {
  if (keys.hashes.empty()) return otherwise;
  std::vector<ExprPtr> args = {hash};
  for (const int64_t hot : keys.hashes) args.push_back(plan::MakeInteger(hot));
  return plan::MakeCall(
      "if", {plan::MakeCall("in", std::move(args)), std::move(then), std::move(otherwise)});
}

}  // namespace

KeySample SampleKeys(Rounds& rounds, const Flow& flow, const ExprPtr& hash) {
  const ProfileStep step("Sample join keys");
  const Flow some = SomeParts(flow);
  const auto count = [&](engine::Query query, const Slice&) {
    query.select = Format(
        "SELECT hi, count(*) AS n FROM (SELECT {} AS hi FROM ({})) GROUP BY ROLLUP (hi) "
        "ORDER BY n DESC, hi NULLS FIRST LIMIT {}",
        plan::PrintExpr(hash), query.select, kMostHotKeys + 1);
    return work::Unit{std::move(query)};
  };
  KeySample sample;
  for (const Row& row : rounds.executor().Run(rounds.Pieces(some, count)).rows) {
    (IsNull(row[0]) ? sample.rows : sample.frequent[std::get<int64_t>(row[0])]) +=
        std::get<int64_t>(row[1]);
  }
  std::erase_if(sample.frequent, [](const auto& entry) { return entry.second == 1; });
  const auto scale = [&](int64_t& rows) { rows = rows * flow.CountParts() / some.CountParts(); };
  scale(sample.rows);
  for (auto& entry : sample.frequent) scale(entry.second);
  return sample;
}

HotKeys FindHotKeys(const KeySample& sample, int64_t most_rows) {
  std::vector<std::pair<int64_t, int64_t>> counts;
  for (const auto& [hash, rows] : sample.frequent) {
    if (rows > most_rows) counts.emplace_back(rows, hash);
  }
  if (counts.empty()) return {};
  std::ranges::sort(counts, std::greater());
  counts.resize(std::min(counts.size(), kMostHotKeys));
  // Salts fall into slices at random, so each should fill only a part of one.
  HotKeys keys{.salts = 2 * (counts.front().first / std::max<int64_t>(most_rows, 1) + 1)};
  for (const auto& entry : counts) keys.hashes.push_back(entry.second);
  return keys;
}

Flow Salted(Flow flow, const ExprPtr& hash, const HotKeys& dealt, const HotKeys& copied,
            const plan::Column& salt, plan::ColumnMaker& maker) {
  static const plan::Function kAnyBelow{.names = {"any_below"},
                                        .sql = "CAST(floor(random() * $1) AS BIGINT) % $1",
                                        .is_volatile = true};
  static const plan::Function kAllBelow{.names = {"all_below"}, .sql = "range($1)"};
  const plan::NamedExpr copies{
      maker.Make(kBigInt),
      plan::MakeTypedCall(
          &kAllBelow, {IfHot(hash, copied, plan::MakeInteger(copied.salts), plan::MakeInteger(1))},
          Type::Array(kBigInt))};
  const bool has_copies = !copied.hashes.empty();
  std::vector<plan::NamedExpr> items = plan::PassOn(flow.columns());
  items.push_back(
      {salt, IfHot(hash, dealt,
                   plan::MakeTypedCall(&kAnyBelow, {plan::MakeInteger(dealt.salts)}, kBigInt),
                   has_copies ? plan::MakeColumn(copies.column) : plan::MakeInteger(0))});
  return MapFlow(std::move(flow), [&](const plan::NodePtr& tree) {
    return plan::MakeProject(has_copies ? plan::MakeNode(plan::Unnest{{copies}}, {tree}) : tree,
                             items);
  });
}

}  // namespace freshet::table
