#include "core/report/fact_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"
#include "core/report/text.hpp"

namespace torchmake {
namespace {

struct FactSection {
  const char* heading;
  const char* subjects;  ///< The first parts of its keys, in the order shown.
};

const std::vector<FactSection> k_fact_sections = {
    {"System", "os glibc libstdcxx jetpack l4t cpu memory"},
    {"GPUs", "gpu driver"},
    {"Toolkits", "cuda toolkit cudnn nccl rocm"},
    {"Compilers and build tools", "cxx cc nvcc linker cmake ninja ccache"},
    {"Python", "python torch setuptools numpy"},
    {"Build", "project build env"},
};

}  // namespace

std::string fact_table(const Facts& facts) {
  Facts::Map left = facts.all();
  std::string text;
  const auto section = [&](std::string_view heading, const Strings& prefixes) {
    std::string rows;
    for (const auto& prefix : prefixes) {
      for (auto row = left.lower_bound(prefix); row != left.end() && row->first.starts_with(prefix);
           row = left.erase(row)) {
        rows += fmt::format("  {:<22} {:<30} ({})\n", printable(row->first), printable(row->second.value),
                            printable(row->second.from));
      }
    }
    if (!rows.empty()) text += fmt::format("{}{}\n{}", text.empty() ? "" : "\n", heading, rows);
  };
  for (const auto& [heading, subjects] : k_fact_sections) section(heading, split(subjects, " "));
  section("Other", {""});
  return text;
}

}  // namespace torchmake
