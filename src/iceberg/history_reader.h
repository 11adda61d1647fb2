#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "iceberg/metadata.h"

// A table's history is most of its metadata file, and a refresh reads all of it for each commit of
// a source. So a long one of the usual form is read by a quicker parser than the rest.
namespace freshet::iceberg {

// Sets the table's snapshots and its log of them, and gives an object of the text's other members.
// If the history is short, or anything in it is unusual or wrong, it does neither.
std::optional<std::string> TakeHistory(std::string_view text, TableMetadata& table);

}  // namespace freshet::iceberg
