#include "workflow/migrate/patch.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <deque>

#include "core/knowledge/name_set.hpp"
#include "core/model/error.hpp"
#include "host/checkout/checkout.hpp"
#include "sys/ownership.hpp"

namespace torchmake {

SourcePatch draft_patch(const fs::path& root, const std::vector<Replacement>& replacements) {
  const NameSet patched("data/build/repairs.toml", "patched_files");
  const NameSet spared("data/build/repairs.toml", "not_patched");
  Strings paths;
  walk_project(root, [&](const std::string& path) {
    // A link may lead out of the project.
    if (patched.contains(path) && !spared.contains(path) && fs::is_regular_file(fs::symlink_status(root / path)))
      paths.push_back(path);
  });
  std::ranges::sort(paths);
  std::deque<RE2> patterns;
  for (const auto& replacement : replacements) patterns.emplace_back(replacement.match, RE2::Latin1);

  SourcePatch patch;
  for (const auto& path : paths) {
    PatchedFile file{path, read_file(root / path).value_or(""), ""};
    std::size_t number = 0;
    for (std::string_view rest = file.before; !rest.empty();) {
      const std::string_view whole = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      const std::string_view old_line = whole.substr(0, whole.find_last_not_of("\r\n") + 1);
      rest.remove_prefix(whole.size());
      ++number;
      std::string line(old_line);
      for (std::size_t i = 0; i < patterns.size(); ++i) RE2::GlobalReplace(&line, patterns[i], replacements[i].with);
      file.after += replace_all(line, "\n", whole.ends_with("\r\n") ? "\r\n" : "\n");
      file.after += whole.substr(old_line.size());
      if (line == old_line) continue;
      append(patch.shown, {fmt::format("{}:{}", path, number), fmt::format("- {}", old_line)});
      for (const auto& added : split(line, "\n")) patch.shown.push_back("+ " + added);
    }
    if (file.after != file.before) patch.files.push_back(std::move(file));
  }
  return patch;
}

void apply_patch(const fs::path& root, const SourcePatch& patch) {
  for (const auto& file : patch.files) {
    if (read_file(root / file.path) != file.before)
      throw SystemError(fmt::format("{} was edited meanwhile, so nothing was patched: build again", file.path));
  }
  for (const auto& file : patch.files) {
    const fs::path source = root / file.path;
    fs::path kept = source;
    do {
      kept += ".orig";
    } while (fs::exists(fs::symlink_status(kept)));
    const Ownership ownership = ownership_of(source);
    write_file(kept, file.before);
    write_file(source, file.after);
    for (const auto& path : {kept, source}) set_ownership(path, ownership);
  }
}

}  // namespace torchmake
