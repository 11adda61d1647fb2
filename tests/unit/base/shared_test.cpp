#include "base/shared.h"

#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

namespace freshet {
namespace {

using Numbers = std::vector<int>;

static_assert(sizeof(Shared<Numbers>) == sizeof(void*));
static_assert(sizeof(SharedOptional<Numbers>) == sizeof(void*));

TEST(Shared, ComparesAsAnOptionalDoes) {
  const std::vector<std::optional<Numbers>> values = {std::nullopt, Numbers(), Numbers{1},
                                                      Numbers{1, 0}, Numbers{2}};
  for (const std::optional<Numbers>& a : values) {
    const SharedOptional<Numbers> shared = a;
    const std::optional<Numbers> back = shared;
    EXPECT_EQ(back, a);
    for (const std::optional<Numbers>& b : values) {
      EXPECT_EQ(shared == SharedOptional<Numbers>(b), a == b);
      EXPECT_EQ(shared <=> SharedOptional<Numbers>(b), a <=> b);
      if (!a || !b) continue;
      EXPECT_EQ(Shared<Numbers>(*a) <=> Shared<Numbers>(*b), *a <=> *b);
    }
  }
}

TEST(Shared, IsEmptyByDefaultAndThenStillPresent) {
  const Shared<std::string> text;
  EXPECT_EQ(text, Shared<std::string>(""));
  const SharedOptional<std::string> present = text;
  EXPECT_EQ(present.value(), "");
}

TEST(Shared, KeepsOneValueUntilItsLastCopyGoes) {
  const auto token = std::make_shared<int>();
  using Tokens = std::vector<std::shared_ptr<int>>;
  SharedOptional<Tokens> first = Tokens{token};
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { const std::vector copies(10'000, first); });
    }
  }
  SharedOptional<Tokens> second = first;
  EXPECT_EQ(&*first, &*second);
  first.reset();
  EXPECT_EQ(token.use_count(), 2);
  second.emplace();
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace freshet
