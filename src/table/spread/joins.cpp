// A side may be copied to several units only if the join gives nothing for its rows that find no
// match. That is either side of an inner join, and the right of any other but a full one.

#include "table/spread/joins.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/profile.h"
#include "plan/calls.h"
#include "plan/join_condition.h"
#include "plan/printer.h"
#include "plan/rewrite/conditions.h"
#include "plan/rewrite/picks.h"
#include "plan/walk.h"
#include "table/spread/hot_keys.h"

namespace freshet::table {
namespace {

using plan::ExprPtr;
using plan::JoinKind;
using plan::NodePtr;

// A side that every unit holds may take this part of its room.
constexpr int64_t kCopiedShare = 4;
constexpr int64_t kCopiedBytesPerRow = 64;
constexpr size_t kMostCopiedFiles = 64;

// Whether every unit may as well read the rows from where they are.
bool IsCheapToRepeat(const Flow& flow) {
  size_t files = 0;
  bool is_plain = flow.IsRepeatable();
  for (const Strand& strand : flow.strands) {
    is_plain &= strand.parts->size() == 1 || !strand.IsByKeys();
    plan::VisitNodes(*strand.tree, [&](const plan::Node& node) {
      if (const FileSource* source = FileSourceOf(node)) files += source->files.inputs.size();
      is_plain &= node.inputs.empty() || node.As<plan::Filter>() || node.As<plan::Project>() ||
                  node.As<plan::SetOperation>();
    });
  }
  return is_plain && files <= kMostCopiedFiles;
}

struct JoinSide {
  Flow flow;
  std::vector<ExprPtr> key;
  std::vector<ExprPtr> nulls;  // Each holds for rows that can have no match.
  std::optional<KeySample> sample;

  // Rows without a key need not meet, and may be most of them.
  ExprPtr Hash() const {
    if (nulls.empty()) return plan::Fingerprint(key);
    return plan::MakeCall("if", {HasNull(), RandomHash(), plan::Fingerprint(key)});
  }
  ExprPtr HasNull() const { return nulls.size() == 1 ? nulls[0] : plan::MakeCall("or", nulls); }

  void Change(const std::function<NodePtr(const NodePtr&)>& change) {
    flow = MapFlow(std::move(flow), change);
    sample.reset();
  }
};

class FlowJoiner {
 public:
  FlowJoiner(Rounds& rounds, const plan::Join& join, Flow left, Flow right)
      : rounds_(rounds),
        kind_(join.kind),
        condition_(join.condition),
        sides_{{{std::move(left)}, {std::move(right)}}},
        most_copied_rows_(rounds.executor().rows_per_unit() / kCopiedShare) {
    for (const ExprPtr& conjunct : plan::Conjuncts(condition_)) AddKey(conjunct);
  }

  Flow Join() {
    if (sides_[0].flow.IsSingle() && sides_[1].flow.IsSingle()) return InOneUnit();
    const size_t smaller = sides_[1].flow.Size().rows <= sides_[0].flow.Size().rows ? 1 : 0;
    if (equalities_.empty()) return WithoutKey(smaller);
    if (kind_ == JoinKind::kFull) return ByKey();

    DropUseless();
    // Copying more rows than a unit has of its own costs more than an exchange.
    const Flow& larger = sides_[1 - smaller].flow;
    if (!IsSmall(smaller, larger.Size().rows / larger.CountParts())) return ByKey();
    if (MayCopy(smaller)) return Copying(smaller);
    KeepRightMatches();
    return IsSmall(1, most_copied_rows_) ? Copying(1) : ByKey();
  }

 private:
  void AddKey(const ExprPtr& conjunct) {
    if (!plan::IsEquality(conjunct) || plan::IsVolatile(conjunct)) return;
    const auto terms =
        plan::ComparedTerms(*conjunct, sides_[0].flow.columns(), sides_[1].flow.columns());
    // Values of different types could be equal and yet hash apart.
    if (!terms || plan::PrintType((*terms)[0]->type) != plan::PrintType((*terms)[1]->type)) return;
    equalities_.push_back(conjunct);
    for (size_t i = 0; i < 2; ++i) {
      sides_[i].key.push_back((*terms)[i]);
      if (plan::IsCall(*conjunct, "=")) {
        sides_[i].nulls.push_back(plan::MakeCall("is_null", {(*terms)[i]}));
      }
    }
  }

  bool MayCopy(size_t side) const {
    return kind_ == JoinKind::kInner || (side == 1 && kind_ != JoinKind::kFull);
  }
  bool OnlyFilters() const { return kind_ == JoinKind::kSemi || kind_ == JoinKind::kAnti; }

  NodePtr Joined(NodePtr left, NodePtr right) const {
    return plan::MakeJoin(kind_, std::move(left), std::move(right), condition_);
  }

  void DropUseless() {
    for (size_t i = 0; i < 2; ++i) {
      JoinSide& side = sides_[i];
      if (side.nulls.empty() || !(MayCopy(i) || kind_ == JoinKind::kSemi)) continue;
      const ExprPtr has_key = plan::MakeCall("not", {side.HasNull()});
      side.Change([&](const NodePtr& tree) { return plan::MakeFilter(tree, has_key); });
      side.nulls.clear();
    }
  }

  // One of each is enough for a semi or anti join, which also rids the right of its hot keys.
  void DropRightCopies() {
    const std::vector<plan::Column> columns = sides_[1].flow.columns();
    const auto is_exact = [](const plan::Column& column) {
      return column.type.HasOrder() && !column.type.IsFloating();
    };
    if (plan::IsVolatile(condition_) || !std::ranges::all_of(columns, is_exact)) return;
    sides_[1].Change(
        [&](const NodePtr& tree) { return plan::MakeAggregation(tree, {plan::PassOn(columns)}); });
  }

  // REQUIRES: the left IsSmall.
  void KeepRightMatches() {
    const NodePtr left = Whole(0);
    sides_[1].Change([&](const NodePtr& tree) {
      return plan::MakeJoin(JoinKind::kSemi, tree, left, plan::AllOf(equalities_));
    });
  }

  const KeySample& SampleOf(size_t index) {
    JoinSide& side = sides_[index];
    if (!side.sample) {
      side.sample = side.flow.IsSingle() ? KeySample{side.flow.Size().rows}
                                         : SampleKeys(rounds_, side.flow, side.Hash());
    }
    return *side.sample;
  }

  // If so, its flow IsCheapToRepeat from then on. Guesses only tell whether it is worth finding
  // out.
  bool IsSmall(size_t index, int64_t most_rows) {
    Flow& flow = sides_[index].flow;
    most_rows = std::min(most_rows, most_copied_rows_);
    const auto fits = [&](RowsSize size) {
      return size.rows <= most_rows && size.bytes <= most_copied_rows_ * kCopiedBytesPerRow;
    };
    if (fits(flow.Size()) && IsCheapToRepeat(flow)) return true;
    if (!fits(flow.Size()) && !flow.IsSingle() && SampleOf(index).rows > most_rows) return false;
    StoredRows rows = rounds_.Store(flow);
    const RowsSize size = rows.Size();
    const int64_t slices = fits(size) ? 1 : std::min(rounds_.SlicesFor(size), flow.CountParts());
    flow = rounds_.Sliced(std::move(rows), slices);
    return fits(size);
  }

  NodePtr Whole(size_t index) {
    Ensure(IsCheapToRepeat(sides_[index].flow), "all units see the same rows of a copied side");
    return rounds_.Gather(sides_[index].flow, /*keeps_order=*/true).strands.front().tree;
  }

  Flow Copying(size_t copied) {
    const NodePtr whole = Whole(copied);
    const ProfileStep step("Join by copying one side to each unit");
    return MapFlow(std::move(sides_[1 - copied].flow), [&](const NodePtr& tree) {
      return copied == 1 ? Joined(tree, whole) : Joined(whole, tree);
    });
  }

  Flow InOneUnit() {
    const Flow left = rounds_.Gather(sides_[0].flow), right = rounds_.Gather(sides_[1].flow);
    RowsSize size = left.Size();
    size += right.Size();
    return SingleFlow(Joined(left.strands.front().tree, right.strands.front().tree), size);
  }

  // Any row may match any other, so one side is copied however large it is.
  Flow WithoutKey(size_t smaller) {
    if (kind_ == JoinKind::kFull) {
      NoteOneUnit("a full join without an equality");
      return InOneUnit();
    }
    const size_t copied = MayCopy(smaller) ? smaller : 1;
    Flow& flow = sides_[copied].flow;
    if (!IsCheapToRepeat(flow) || flow.Size().rows > most_copied_rows_) flow = rounds_.Gather(flow);
    if (!IsCheapToRepeat(flow)) flow = rounds_.Settle(flow);
    return Copying(copied);
  }

  // Gives whether any key is hot.
  bool SaltHotKeys() {
    if (kind_ == JoinKind::kFull) return false;
    const int64_t rows =
        SampleOf(0).rows + (MayCopy(0) ? SampleOf(1).rows : sides_[1].flow.Size().rows);
    const int64_t most_rows = rows / rounds_.SlicesFor({rows}) / 2;
    std::array<HotKeys, 2> hot = {FindHotKeys(SampleOf(0), most_rows)};
    if (MayCopy(0)) hot[1] = FindHotKeys(SampleOf(1), most_rows);
    std::erase_if(hot[1].hashes,
                  [&](int64_t hash) { return std::ranges::contains(hot[0].hashes, hash); });
    if (hot[0].hashes.empty() && hot[1].hashes.empty()) return false;
    CountInProfile({"hot keys", std::ssize(hot[0].hashes) + std::ssize(hot[1].hashes)});

    std::vector<ExprPtr> salts;
    for (size_t i = 0; i < 2; ++i) {
      JoinSide& side = sides_[i];
      const plan::Column salt = rounds_.maker().Make(kBigInt, "salt");
      side.flow = Salted(std::move(side.flow), plan::Fingerprint(side.key), hot[i], hot[1 - i],
                         salt, rounds_.maker());
      side.key.push_back(salts.emplace_back(plan::MakeColumn(salt)));
    }
    // Two salts of one key can fall into the same slice.
    condition_ = plan::AllOf({condition_, plan::MakeCall("=", std::move(salts))});
    return true;
  }

  Flow ByKey() {
    const ProfileStep step("Join by exchanging both sides");
    std::vector<plan::Column> columns = sides_[0].flow.columns();
    if (OnlyFilters()) {
      DropRightCopies();
    } else {
      columns.append_range(sides_[1].flow.columns());
    }
    const bool is_salted = SaltHotKeys();
    StoredRows left = rounds_.Exchange(sides_[0].flow, sides_[0].Hash());
    StoredRows right = rounds_.Exchange(sides_[1].flow, sides_[1].Hash());
    RowsSize size = left.Size();
    size += right.Size();
    const int64_t slices = rounds_.SlicesFor(size);
    const NodePtr join =
        Joined(rounds_.ScanFor(std::move(left), slices), rounds_.ScanFor(std::move(right), slices));
    Flow flow = SlicedFlow(plan::Keep(join, columns), slices, size);
    if (!is_salted && sides_[0].nulls.empty() && kind_ != JoinKind::kFull) {
      flow.key = ColumnsOfKey(sides_[0].key);
    }
    return flow;
  }

  Rounds& rounds_;
  const JoinKind kind_;
  ExprPtr condition_;
  std::array<JoinSide, 2> sides_;
  std::vector<ExprPtr> equalities_;  // The conjuncts that make the key.
  const int64_t most_copied_rows_;
};

}  // namespace

Flow JoinFlows(Rounds& rounds, const plan::Join& join, Flow left, Flow right) {
  Ensure(join.kind != JoinKind::kRight, "a right join has been mirrored");
  return FlowJoiner(rounds, join, std::move(left), std::move(right)).Join();
}

}  // namespace freshet::table
