#pragma once

#include "iceberg/data_file.h"
#include "iceberg/filter.h"
#include "iceberg/manifest_list.h"
#include "iceberg/metadata.h"

// Each function gives false only when that is certain.
namespace freshet::iceberg {

// Whether a row of the file may satisfy the filter. For a delete file: a row that it deletes.
bool MayMatch(const TableMetadata& table, const DataFile& file, const Filter& filter);

// Whether that may be so for a file of the manifest.
bool MayMatch(const TableMetadata& table, const ManifestFile& manifest, const Filter& filter);

// Whether the manifest may list a file with the spec and partition of `file`.
bool MayHoldPartitionOf(const TableMetadata& table, const ManifestFile& manifest,
                        const DataFile& file);

}  // namespace freshet::iceberg
