#include "core/knowledge/build_system.hpp"

#include "core/knowledge/toml.hpp"

namespace torchmake {
namespace {

Strings texts_in(const toml::array* array) {
  Strings texts;
  if (array == nullptr) return texts;
  for (const auto& item : *array) {
    if (const auto* text = item.as_string()) texts.push_back(text->get());
  }
  return texts;
}

}  // namespace

BuildSystem read_build_system(const TextFile& pyproject) {
  const toml::table document = parse_toml(pyproject);
  const auto table = document["build-system"];
  BuildSystem system{.is_package = document.contains("build-system") || document.contains("project")};
  system.backend = table["build-backend"].value_or(system.backend);
  system.backend_path = texts_in(table["backend-path"].as_array());
  system.build_requirements = texts_in(table["requires"].as_array());
  system.dependencies = texts_in(document["project"]["dependencies"].as_array());
  return system;
}

}  // namespace torchmake
