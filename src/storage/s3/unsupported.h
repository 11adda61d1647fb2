#pragma once

#include <string_view>

namespace freshet::storage::s3 {

// For a property that is not known. Throws kUnsupported if it is one of aws.s3.* that asks for a
// feature of S3 that Freshet lacks, and says which.
void RefuseUnsupported(std::string_view property);

}  // namespace freshet::storage::s3
