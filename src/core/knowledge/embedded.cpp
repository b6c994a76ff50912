#include "core/knowledge/embedded.hpp"

#include <stdexcept>
#include <string>

namespace torchmake {

std::string_view embedded_text(std::string_view path) {
  for (const auto& file : embedded_files()) {
    if (file.path == path) return file.text;
  }
  throw std::logic_error(std::string(path).append(" is not embedded"));
}

}  // namespace torchmake
