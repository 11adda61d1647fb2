#include "iceberg/pruning.h"

#include <algorithm>
#include <cmath>

#include "iceberg/bounds.h"
#include "iceberg/column_range.h"

namespace freshet::iceberg {
namespace {

// The buckets that some rows lie in, under one partition field.
struct BucketRange {
  const Transform* transform;
  Value least, greatest;
};

// What metadata says about one column of a file or a manifest.
struct Evidence {
  ColumnRange range;
  std::vector<BucketRange> buckets;
};

// Whether the value is held as the type's values are, and is ordered among them.
bool IsComparable(const FieldType& type, const Value& value) {
  switch (type.kind) {
    case FieldKind::kBoolean:
      return std::holds_alternative<bool>(value);
    case FieldKind::kFloat:
    case FieldKind::kDouble:
      return std::holds_alternative<double>(value) && !std::isnan(std::get<double>(value));
    case FieldKind::kDecimal:
      return std::holds_alternative<Int128>(value);
    case FieldKind::kString:
    case FieldKind::kFixed:
    case FieldKind::kBinary:
      return std::holds_alternative<std::string>(value);
    case FieldKind::kUuid:
      return false;
    default:
      return std::holds_alternative<int64_t>(value);
  }
}

bool MayEqual(const Evidence& evidence, const FieldType& type, const Value& value) {
  const ColumnRange& range = evidence.range;
  if ((range.lower && value < *range.lower) || (range.upper && value > *range.upper)) return false;
  return std::ranges::all_of(evidence.buckets, [&](const BucketRange& buckets) {
    const Value bucket = Apply(*buckets.transform, type, value);
    return buckets.least <= bucket && bucket <= buckets.greatest;
  });
}

bool MayStartWith(const ColumnRange& range, const std::string& prefix) {
  const auto compare = [&](const Value& bound) {
    return std::get<std::string>(bound).compare(0, prefix.size(), prefix);
  };
  return (!range.lower || compare(*range.lower) <= 0) &&
         (!range.upper || compare(*range.upper) >= 0);
}

bool MayCompare(const Evidence& evidence, const FieldType& type, FilterOp op, const Value& value) {
  if (!IsComparable(type, value)) return true;
  const ColumnRange& range = evidence.range;
  switch (op) {
    case FilterOp::kNotEq:
      return range.may_have_nan || range.lower != value || range.upper != value;
    case FilterOp::kLt:
      return !range.lower || *range.lower < value;
    case FilterOp::kLe:
      return !range.lower || *range.lower <= value;
    case FilterOp::kGt:
      return range.may_have_nan || !range.upper || *range.upper > value;
    case FilterOp::kGe:
      return range.may_have_nan || !range.upper || *range.upper >= value;
    case FilterOp::kStartsWith:
      return !std::holds_alternative<std::string>(value) ||
             MayStartWith(range, std::get<std::string>(value));
    default:
      return MayEqual(evidence, type, value);
  }
}

bool MayHold(const Evidence& evidence, const FieldType& type, const Filter& leaf) {
  if (leaf.op == FilterOp::kIsNull) return evidence.range.may_have_null;
  if (evidence.range.all_null) return false;
  if (leaf.op == FilterOp::kNotNull) return true;
  return std::ranges::any_of(
      leaf.values, [&](const Value& value) { return MayCompare(evidence, type, leaf.op, value); });
}

// Walks the ands and ors, and asks `may_hold` about each leaf and its field.
template <typename MayHoldLeaf>
bool Evaluate(const TableMetadata& table, const Filter& filter, const MayHoldLeaf& may_hold) {
  const auto evaluate = [&](const Filter& child) { return Evaluate(table, child, may_hold); };
  switch (filter.op) {
    case FilterOp::kTrue:
      return true;
    case FilterOp::kFalse:
      return false;
    case FilterOp::kAnd:
      return std::ranges::all_of(filter.children, evaluate);
    case FilterOp::kOr:
      return std::ranges::any_of(filter.children, evaluate);
    default:
      const Field* field = table.FindField(filter.field_id);
      return field == nullptr || field->type.IsNested() || may_hold(filter, *field);
  }
}

// The spec's fields, or none unless there is one for each of `count` values.
std::span<const PartitionField> SpecFields(const TableMetadata& table, int spec_id, size_t count) {
  const PartitionSpec* spec = table.FindSpec(spec_id);
  if (spec == nullptr || spec->fields.size() != count) return {};
  return spec->fields;
}

bool SaysSomethingOf(const PartitionField& partition, const Field& source) {
  return partition.source_id == source.id && partition.transform.kind != TransformKind::kVoid &&
         CanTransform(partition.transform, source.type);
}

// Absent bounds should mean that every value is NULL or NaN, but some writers just omit them.
std::optional<std::pair<Value, Value>> SummaryBounds(const PartitionSummary& summary,
                                                     const FieldType& type) {
  if (!summary.lower_bound || !summary.upper_bound) return std::nullopt;
  std::optional<Value> least = DecodeBound(type, *summary.lower_bound);
  std::optional<Value> greatest = DecodeBound(type, *summary.upper_bound);
  if (!least || !greatest || !IsComparable(type, *least) || !IsComparable(type, *greatest)) {
    return std::nullopt;
  }
  return std::pair(std::move(*least), std::move(*greatest));
}

Evidence SummaryEvidence(const PartitionSummary& summary, const Transform& transform,
                         const FieldType& source) {
  Evidence evidence;
  if (const auto bounds = SummaryBounds(summary, ResultType(transform, source))) {
    evidence.range = SourceRange(transform, source, bounds->first, bounds->second);
    if (transform.kind == TransformKind::kBucket) {
      evidence.buckets.push_back({&transform, bounds->first, bounds->second});
    }
  }
  evidence.range.may_have_null = summary.contains_null;
  evidence.range.may_have_nan = source.IsFloating() && summary.contains_nan.value_or(true);
  return evidence;
}

}  // namespace

bool MayMatch(const TableMetadata& table, const DataFile& file, const Filter& filter) {
  const auto fields = SpecFields(table, file.spec_id, file.partition.size());
  return Evaluate(table, filter, [&](const Filter& leaf, const Field& field) {
    Evidence evidence{.range = RangeOf(table, file, field)};
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].transform.kind == TransformKind::kBucket && SaysSomethingOf(fields[i], field)) {
        evidence.buckets.push_back({&fields[i].transform, file.partition[i], file.partition[i]});
      }
    }
    return MayHold(evidence, field.type, leaf);
  });
}

bool MayMatch(const TableMetadata& table, const ManifestFile& manifest, const Filter& filter) {
  if (manifest.LiveFiles() == 0) return false;
  const auto fields = SpecFields(table, manifest.spec_id, manifest.partitions.size());
  return Evaluate(table, filter, [&](const Filter& leaf, const Field& field) {
    for (size_t i = 0; i < fields.size(); ++i) {
      if (!SaysSomethingOf(fields[i], field)) continue;
      const Evidence evidence =
          SummaryEvidence(manifest.partitions[i], fields[i].transform, field.type);
      if (!MayHold(evidence, field.type, leaf)) return false;
    }
    return true;
  });
}

bool MayHoldPartitionOf(const TableMetadata& table, const ManifestFile& manifest,
                        const DataFile& file) {
  if (manifest.spec_id != file.spec_id) return false;
  if (manifest.partitions.size() != file.partition.size()) return true;
  const auto fields = SpecFields(table, manifest.spec_id, manifest.partitions.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field* source = table.FindField(fields[i].source_id);
    if (source == nullptr || !SaysSomethingOf(fields[i], *source)) continue;
    const Value& value = file.partition[i];
    if (IsNull(value) && !manifest.partitions[i].contains_null) return false;
    const FieldType type = ResultType(fields[i].transform, source->type);
    if (!IsComparable(type, value)) continue;
    const auto bounds = SummaryBounds(manifest.partitions[i], type);
    if (bounds && (value < bounds->first || value > bounds->second)) return false;
  }
  return true;
}

}  // namespace freshet::iceberg
