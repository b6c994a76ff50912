#include "supply/python/uv_indexes.hpp"

#include <re2/re2.h>

#include "core/knowledge/toml.hpp"
#include "core/model/words.hpp"
#include "host/checkout/checkout.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

struct UvIndexes {
  Strings defaults;  ///< The first one replaces PyPI.
  Strings extras;
  Strings links;
};

/// The strongest file comes first.
std::vector<fs::path> uv_settings_files(const Variables& environment) {
  if (const auto named = variable(environment, "UV_CONFIG_FILE")) return {real_path(*named)};
  if (RE2::FullMatch(variable(environment, "UV_NO_CONFIG").value_or(""), "(?i)1|true|yes|on")) return {};
  const fs::path user =
      variable(environment, "XDG_CONFIG_HOME").value_or(variable(environment, "HOME").value_or("") + "/.config");
  std::vector<fs::path> files = {uv_project_settings(), user / "uv/uv.toml"};
  for (const auto& folder : split(variable(environment, "XDG_CONFIG_DIRS").value_or("/etc/xdg") + ":/etc", ":")) {
    if (is_file(files.emplace_back(fs::path(folder) / "uv/uv.toml"))) break;
  }
  return files;
}

void read_uv_settings(const fs::path& file, UvIndexes& indexes) {
  const toml::table document = parse_toml({file.native(), project_file(file)});
  const auto top =
      file.filename() == "pyproject.toml" ? document["tool"]["uv"] : toml::node_view<const toml::node>(document);
  const auto add = [&](Strings& list, const toml::node* node) {
    const std::string place = node != nullptr ? node->value_or(std::string()) : "";
    if (!place.empty()) list.push_back(contains(place, "://") ? place : (file.parent_path() / place).string());
  };
  const auto add_each = [&](Strings& list, const toml::array* array) {
    for (std::size_t at = 0; array != nullptr && at < array->size(); ++at) add(list, array->get(at));
  };
  for (const auto& table : {top["pip"], top}) {
    for (std::size_t at = 0; table["index"][at]; ++at) {
      const auto index = table["index"][at];
      // An explicit index serves only the packages that a project pins to it.
      if (index["explicit"].value_or(false)) continue;
      const bool is_flat = index["format"].value_or(std::string()) == "flat";
      add(is_flat                            ? indexes.links
          : index["default"].value_or(false) ? indexes.defaults
                                             : indexes.extras,
          index["url"].node());
    }
    add(indexes.defaults, table["index-url"].node());
    add_each(indexes.extras, table["extra-index-url"].as_array());
    add_each(indexes.links, table["find-links"].as_array());
  }
}

}  // namespace

fs::path uv_project_settings() {
  for (fs::path folder = real_path(".");; folder = folder.parent_path()) {
    if (is_file(folder / "uv.toml")) return folder / "uv.toml";
    if (RE2::PartialMatch(project_file(folder / "pyproject.toml"), R"((?m)^\s*\[+tool\.uv[.\]])"))
      return folder / "pyproject.toml";
    if (!folder.has_relative_path()) return {};
  }
}

void follow_uv_indexes(Variables& environment, const fs::path& python) {
  static const LazyRE2 k_index_name = {R"((^|\s)[\w.-]+=)"};
  const auto addresses = [&](const char* name) {
    std::string text = variable(environment, name).value_or("");
    RE2::GlobalReplace(&text, *k_index_name, R"(\1)");
    return split(text, " ");
  };
  UvIndexes indexes{concatenated(addresses("UV_DEFAULT_INDEX"), addresses("UV_INDEX_URL")),
                    concatenated(addresses("UV_INDEX"), addresses("UV_EXTRA_INDEX_URL")),
                    split(variable(environment, "UV_FIND_LINKS").value_or(""), ",")};
  if (RE2::PartialMatch(project_file(python.parent_path().parent_path() / "pyvenv.cfg"), R"((?m)^uv\s*=)")) {
    for (const auto& file : uv_settings_files(environment)) {
      if (is_file(file)) read_uv_settings(file, indexes);
    }
  }
  const auto set = [&](const char* name, Strings places) {
    // pip splits these variables at spaces.
    for (auto& place : places) {
      if (!contains(place, "://")) place = "file://" + percent_encoded(real_path(place).string());
    }
    if (!places.empty()) environment.try_emplace(name, join(places, " "));
  };
  indexes.defaults.resize(std::min<std::size_t>(indexes.defaults.size(), 1));
  set("PIP_INDEX_URL", indexes.defaults);
  set("PIP_EXTRA_INDEX_URL", indexes.extras);
  set("PIP_FIND_LINKS", indexes.links);
}

}  // namespace torchmake
