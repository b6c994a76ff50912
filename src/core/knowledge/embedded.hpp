#pragma once

#include <span>
#include <string_view>

namespace torchmake {

struct TextFile {
  std::string_view path;  ///< From the repository's root: "data/tables/cuda.toml".
  std::string_view text;
};

/// The data files and Python scripts that are compiled into the program.
std::span<const TextFile> embedded_files();

/// The text of an embedded file, which must exist.
std::string_view embedded_text(std::string_view path);

}  // namespace torchmake
