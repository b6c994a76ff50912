#include "workflow/project/project.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/model/error.hpp"
#include "host/checkout/checkout.hpp"
#include "host/settings/own_knowledge.hpp"
#include "supply/sources/source.hpp"

namespace torchmake {

Variables Project::cmake_cache() const { return has_cmake_tree() ? read_cache_entries(workspace.build) : Variables{}; }

Project open_project(const fs::path& source) {
  if (!is_file(source) && !is_folder(source))
    throw InputError(fmt::format("there is no folder or sdist named {}", source.string()));
  if (source.extension() == ".whl")
    throw InputError(fmt::format("{} is already built: install it with pip", source.string()));
  const bool is_archive = is_file(source) && !is_entry_file(source);
  if (is_archive && RE2::PartialMatch(source.string(), R"((?i)\.(txt|in|ya?ml)$)"))
    throw InputError(fmt::format("{0} is not an sdist. To build a list of requirements, use -r {0}", source.string()));
  std::error_code unseen;
  const bool is_empty = is_folder(source) && fs::is_empty(source, unseen);
  if (is_empty || (is_file(source / ".gitmodules") && !holds_project(source))) {
    throw InputError(
        fmt::format("nothing to build in {}: {}. Submodules are fetched by git submodule update --init --recursive",
                    source.string(), is_empty ? "it is empty" : "no extension was found in it"));
  }
  const fs::path root = project_folder(is_archive ? unpack_source(source) : source, "build");
  const auto [kind, is_pytorch, system] = classify_project(root);
  if (kind == BuildKind::none)
    throw InputError(fmt::format("nothing to build in {}: its pyproject.toml describes no package", source.string()));
  const Facts checkout = probe_checkout(root);
  return {Workspace(root), kind, system, checkout, find_recipe(checkout.text("project.name")), is_fetched(root)};
}

}  // namespace torchmake
