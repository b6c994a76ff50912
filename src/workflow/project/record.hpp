// What a tree's builds leave for the next one, in its state folder. docs/reference.md describes the files.
#pragma once

#include <optional>
#include <string>

#include "core/report/json.hpp"
#include "sys/files.hpp"
#include "workflow/project/project.hpp"
#include "workflow/project/repairs.hpp"

namespace torchmake {

struct Record {
  Variables options;                    ///< What the user asked for. torchmake's own choices are made anew.
  std::optional<Variables> configured;  ///< The settings of the last configuration, if it was accepted.
  Variables toolchain_versions;         ///< Of the compilers and the torch that made the objects.
  std::string ninja;                    ///< The Ninja that made the tree. Another version would rebuild everything.
  std::vector<Repair> repairs;
};

/// An empty record for a tree that has none.
Record load_record(const Workspace& tree);
void save_record(const Workspace& tree, const Record& record);

/// An empty object for a file that is absent. Throws InputError for one that is damaged, or of a newer format.
Json load_stored(const fs::path& file);

}  // namespace torchmake
