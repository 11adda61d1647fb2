#pragma once

#include <string>

#include "iceberg/json.h"
#include "iceberg/partition.h"
#include "iceberg/schema.h"

// The JSON forms of schemas and partition specs.
namespace freshet::iceberg {

Schema ParseSchema(const Json& json);
Json SchemaJson(const Schema& schema);
std::string PrintSchema(const Schema& schema);

// These take and give the bare array of fields.
PartitionSpec ParseSpec(int id, const Json& fields);
Json SpecFieldsJson(const PartitionSpec& spec);
std::string PrintSpecFields(const PartitionSpec& spec);

}  // namespace freshet::iceberg
