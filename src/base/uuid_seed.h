#pragma once

#include <cstdint>
#include <string_view>

namespace freshet {

// Makes the checksum of RandomUuid depend on the warehouse. Then a Freshet that writes to another's
// table through /iceberg does not pass for that one, whose sweeps would take its uncommitted files.
// REQUIRES: no file in the warehouse has been named by this process yet.
void SeedUuids(std::string_view warehouse);

// A worker takes the seed of the server whose files it names.
uint32_t UuidSeed();
void SetUuidSeed(uint32_t seed);

}  // namespace freshet
