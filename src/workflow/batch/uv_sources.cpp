#include "workflow/batch/uv_sources.hpp"

#include <fmt/core.h>

#include "core/report/json.hpp"
#include "host/checkout/checkout.hpp"

namespace torchmake {
namespace {

/// The nearest pyproject.toml, from `folder` up, if uv manages it. Else empty.
fs::path uv_project(fs::path folder) {
  for (; folder != folder.parent_path(); folder = folder.parent_path()) {
    fs::path file = folder / "pyproject.toml";
    if (is_file(file) && (is_file(folder / "uv.lock") || contains(project_file(file), "[tool.uv"))) return file;
  }
  return {};
}

}  // namespace

std::optional<Finding> uv_sources_note(const BatchOutcome& batch, const fs::path& folder) {
  const fs::path project = batch.facts.is("python.environment", "uv") ? uv_project(real_path(folder)) : fs::path();
  if (project.empty()) return std::nullopt;
  const std::string text = project_file(project);
  Strings lines;
  for (const auto& [name, ending, detail, outcome] : batch.results) {
    const fs::path wheel = outcome.artifacts.empty() ? "" : outcome.artifacts.front();
    const bool is_kept = wheel.extension() == ".whl" && !contains(wheel.string(), "/.torchmake/");
    const bool is_the_project = wheel.parent_path() == project.parent_path() / "dist" && !outcome.log.empty() &&
                                outcome.log.string().starts_with((project.parent_path() / "build/").string());
    if (!outcome.verified || !is_kept || is_the_project || contains(text, wheel.filename().string())) continue;
    // A JSON string is a TOML one too.
    const std::string path = Json(wheel.string()).dump(-1, ' ', false, Json::error_handler_t::replace);
    lines.push_back(fmt::format("{} = {{ path = {} }}", canonical_name(outcome.package), path));
  }
  if (lines.empty()) return std::nullopt;
  lines.insert(lines.begin(), "[tool.uv.sources]");
  return Finding{
      .id = "uv-sync-would-undo",
      .family = "python-env",
      .severity = Severity::note,
      .summary = "the next `uv sync` or `uv run` would replace or remove what was built",
      .fixes = {{.text = fmt::format("name each among the dependencies in {}, and add these lines", project.string()),
                 .run = lines}}};
}

}  // namespace torchmake
