#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/model/error.hpp"
#include "core/report/text.hpp"
#include "host/checkout/checkout.hpp"
#include "workflow/project/outputs.hpp"
#include "workflow/project/project.hpp"

namespace torchmake {
namespace {

/// One line for each path, except that many paths in the same folder are summarised in one line.
std::string path_lines(std::string_view verb, const Strings& paths) {
  constexpr std::size_t k_most_listed = 5;
  std::map<std::string, Strings> by_folder;
  for (const auto& path : paths) {
    const auto first = path.find('/');
    const auto second = path.find('/', first + 1);
    by_folder[path.substr(0, path.starts_with("build/") || second == std::string::npos ? first : second)].push_back(
        path);
  }
  std::string text;
  for (const auto& [folder, files] : by_folder) {
    const Strings lines =
        files.size() > k_most_listed ? Strings{fmt::format("{} files in {}/", files.size(), folder)} : files;
    for (const auto& line : lines) text += fmt::format("{} {}\n", verb, printable(line));
  }
  return text;
}

}  // namespace

Runner define_clean(CLI::App& command) {
  auto folder = std::make_shared<std::string>(".");
  auto dry_run = std::make_shared<bool>(false);
  command.add_option("DIR", *folder, "The project (default: this folder)");
  command.add_flag("--dry-run", *dry_run, "List what would be removed, and remove nothing");
  return [folder, dry_run](const CommonOptions&) -> Result {
    try {
      const Workspace tree = holds_project(*folder) ? Workspace(real_path(*folder)) : open_project(*folder).workspace;
      const auto [removed, kept] = clean_tree(tree, *dry_run);
      std::string text =
          removed.empty() ? "nothing to remove\n" : path_lines(*dry_run ? "would remove" : "removed", removed);
      text += path_lines("kept (not a recorded build output):", kept);
      return {.text = text, .json = {{"clean", {{"removed", removed}, {"kept", kept}, {"dry_run", *dry_run}}}}};
    } catch (const Stop& stop) {
      return findings_result(stop.findings, {});
    }
  };
}

}  // namespace torchmake
