#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/files.h"
#include "storage/s3/objects.h"

// What the functions of files.h do for a location on S3. Their contracts are stated there.
namespace freshet::storage::remote {

std::string ReadFile(std::string_view location);
std::string ReadRange(std::string_view location, int64_t offset, int64_t size);

void WriteFile(std::string_view location, std::string_view bytes);
bool WriteNewFile(std::string_view location, std::string_view bytes);
void Publish(const std::string& local_file, std::string_view location);

bool Exists(std::string_view location);
bool IsFolder(std::string_view location);
int64_t FileSize(std::string_view location);
int64_t ModifiedMillis(std::string_view location);

void Remove(std::span<const std::string> locations, s3::Patience patience);
void RemoveTree(std::string_view location, s3::Patience patience);

std::vector<FileStatus> List(std::string_view folder);
std::vector<std::string> ListNames(std::string_view folder);

}  // namespace freshet::storage::remote
