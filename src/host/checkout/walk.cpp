#include "host/checkout/checkout.hpp"

namespace torchmake {
namespace {

bool is_skipped_folder(const fs::path& folder, bool in_build) {
  const std::string name = folder.filename();
  const bool is_hidden = in_build ? name == ".torchmake" || name == ".git" : name.starts_with('.');
  return is_hidden || name == "node_modules" || (name == "site-packages" && !in_build) ||
         is_file(folder / "pyvenv.cfg") || is_folder(folder / "conda-meta");
}

void walk_folder(const fs::path& folder, const std::string& prefix,
                 const std::function<void(const std::string&)>& visit) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::string path = prefix + name;
    if (!entry->is_directory(error) || (entry->is_symlink(error) && path != "build")) {
      visit(path);
    } else if (!is_skipped_folder(entry->path(), prefix.starts_with("build/"))) {
      walk_folder(entry->path(), path + "/", visit);
    }
  }
}

}  // namespace

void walk_project(const fs::path& root, const std::function<void(const std::string&)>& visit) {
  walk_folder(root, "", visit);
}

Strings project_source_files(const fs::path& root) {
  Strings files;
  walk_project(root, [&](const std::string& path) {
    if (!path.starts_with("build/")) files.push_back(path);
  });
  std::ranges::sort(files);
  return files;
}

}  // namespace torchmake
