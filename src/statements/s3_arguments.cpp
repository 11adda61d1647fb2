#include "statements/s3_arguments.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/secrets.h"
#include "base/strings.h"
#include "storage/files.h"
#include "storage/s3/access.h"
#include "storage/s3/call.h"
#include "storage/s3/unsupported.h"

namespace freshet::statements {

namespace s3 = storage::s3;

S3Arguments::S3Arguments(const Context& context, TableCall& call)
    : context_(context), function_(call.function) {
  const auto is_own = [](const TableCall::Argument& argument) {
    return ToLower(argument.name).starts_with("aws.s3.");
  };
  for (const TableCall::Argument& argument : call.arguments) {
    if (!is_own(argument)) continue;
    const std::string name = ToLower(argument.name);
    if (const std::vector<std::string> known = s3::AccessProperties();
        !std::ranges::contains(known, name)) {
      s3::RefuseUnsupported(name);
      Fail(ErrorKind::kInvalid, "{} has no argument '{:.200}'.{}", function_, argument.name,
           DidYouMean(name, known));
    }
    if (IsNull(argument.value.value)) {
      Fail(ErrorKind::kInvalid, "The argument '{}' of {} is NULL", name, function_);
    }
    const std::string text = FormatValue(argument.value.value, argument.value.type);
    RememberProperty(name, text);
    if (!properties_.emplace(name, text).second) {
      Fail(ErrorKind::kInvalid, "The argument '{}' of {} is given twice", name, function_);
    }
  }
  std::erase_if(call.arguments, is_own);
}

void S3Arguments::Reach(std::string_view location) const {
  if (!storage::IsRemote(location)) return;
  // Each has an owner of its own, so that two cannot mean different stores by one bucket.
  static std::atomic<int64_t> calls = 0;
  const auto grants = std::make_shared<s3::Grants>(Format("call {} of {}()", ++calls, function_));
  if (const auto lent = empty() ? s3::NearestGrant(location) : nullptr) {
    grants->Add(lent->prefix, lent->access);
  } else {
    grants->Add("s3://" + s3::NameOf(location).bucket, s3::AccessFrom(properties_));
  }
  context_.grants.push_back(grants);
}

}  // namespace freshet::statements
