#pragma once

#include <cstdint>
#include <string>

namespace freshet {

// From the operating system's generator, so fit for ids and seeds.
uint64_t RandomBits();

// A version 4 UUID in its usual text form.
std::string RandomUuid();

}  // namespace freshet
