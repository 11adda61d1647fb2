#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "base/error.h"

namespace freshet {

// Whether `action` throws an error of this kind whose message contains `text`.
template <typename Action>
testing::AssertionResult Fails(ErrorKind kind, std::string_view text, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).contains(text)) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace freshet
