#pragma once

#include <string>
#include <string_view>
#include <vector>

// The SQL templates of the function table. See functions/function.h for their syntax.
namespace freshet::plan {

// How many times the template names each of its arguments.
std::vector<int> CountUses(std::string_view sql_template, size_t arguments);

std::string Expand(std::string_view sql_template, const std::vector<std::string>& arguments);

}  // namespace freshet::plan
