#include "engine/accelerate/linker.hpp"

#include <algorithm>

#include "sys/environment.hpp"

namespace torchmake {

Strings quick_linkers(const Variables& environment) {
  Strings names = {"mold", "lld"};
  std::erase_if(names, [&](const std::string& name) { return !find_program("ld." + name, environment); });
  return names;
}

bool suits_quick_linker(const Strings& command) {
  constexpr int k_many_objects = 40;
  int objects = 0;
  for (const std::string_view word : command) {
    const auto starts = [&](const char* start) { return word.starts_with(start); };
    if (std::ranges::any_of(std::array{"-fuse-ld", "--ld-path", "-B", "-flto", "-T", "-Wl,-T", "-Wl,--script"},
                            starts) ||
        word.ends_with("nvcc") || word == "-c") {
      return false;
    }
    objects += word.starts_with('@') ? k_many_objects : static_cast<int>(word.ends_with(".o"));
  }
  return objects >= k_many_objects;
}

}  // namespace torchmake
