#include "workflow/packages.hpp"

#include <fmt/chrono.h>
#include <re2/re2.h>

#include "core/knowledge/embedded.hpp"
#include "core/model/error.hpp"
#include "supply/python/source_spec.hpp"
#include "sys/environment.hpp"
#include "sys/input.hpp"
#include "sys/process.hpp"
#include "workflow/backends/backend.hpp"

namespace torchmake {
namespace {

Strings find_installer(const Setup& setup, const std::string& spare_pip) {
  if (setup.facts.has("python.pip")) return {setup.python(), "-m", "pip", "install"};
  if (const auto uv = find_program("uv", setup.environment)) return {*uv, "pip", "install", "--python", setup.python()};
  if (!spare_pip.empty()) return {setup.python(), spare_pip, "install"};
  return {};
}

}  // namespace

PackageNeeds package_needs(const Setup& setup, const Variables& cmake_cache) {
  const Project& project = setup.project;
  const TemporaryFolder folder;
  write_file(folder.path() / "backend.py", embedded_text("src/workflow/backends/backend.py"));
  Strings command = {setup.python(), "-B", "backend.py", "needs", project.system.backend};
  for (const auto& path : project.system.backend_path) command.push_back(project.root / path);
  const Output output = capture({command, setup.environment, folder.path()}, std::chrono::minutes(2));
  const Strings lines = split(output.out, "\n");
  const Json answer = Json::parse(lines.empty() ? "" : lines.back(), nullptr, false);
  if (!answer.is_object()) throw SystemError(fmt::format("{} does not work:\n{}", setup.python(), output.err));

  PackageNeeds needs{.installer = find_installer(setup, answer.value("pip", ""))};
  if (project.driver != Driver::cmake) needs.missing = answer.value("missing", Strings{});
  if (!uses_make(setup, cmake_cache) && !find_program("ninja", setup.environment)) needs.missing.emplace_back("ninja");
  if (project.has_cmake_tree() && !find_program("cmake", setup.environment) &&
      !find_program("cmake3", setup.environment)) {
    needs.missing.emplace_back("cmake");
  }
  return needs;
}

void require_installable(const Setup& setup, const PackageNeeds& needs) {
  const auto refuse = [&](const char* id, std::string_view why, const char* fix) {
    throw Stop({.id = id,
                .family = "python-env",
                .summary = fmt::format("the result could not be installed: {} {}", setup.python(), why),
                .fixes = {{.text = fix}, {.text = "only make a wheel, with --wheel"}}});
  };
  constexpr const char* k_use_venv = "build into a virtual environment of your own, named with --python";
  // For the system's Python, pip turns to the user's own folder.
  const auto site = setup.facts.get("python.site");
  if (site && is_folder(*site) && !is_writable(*site) && !setup.facts.is("python.environment", "system")) {
    refuse("python-not-yours", "is in a read-only environment", k_use_venv);
  }
  if (needs.installer.empty())
    refuse("no-installer", "has no pip or ensurepip, and uv is not on PATH", "install pip or uv");
  // Outside a virtual environment it depends on the installer's settings, so it is asked to install nothing.
  if (setup.facts.is("python.environment", "venv") || setup.facts.is("python.environment", "uv")) return;
  Strings nothing = needs.installer;
  append(nothing, {"--no-index", "--no-cache-dir", "--requirement", "/dev/null"});
  const Output answer = capture({nothing, setup.environment, "/"}, std::chrono::minutes(2));
  if (answer.ok()) return;
  if (setup.facts.is("python.managed", "true")) refuse("python-not-yours", "is managed by the system", k_use_venv);
  if (std::string reason; RE2::PartialMatch(answer.err, "(?im)^error: (.*)", &reason))
    refuse("python-not-yours", "has an installer that says: " + reason, k_use_venv);
}

Strings install_missing_command(const PackageNeeds& needs) {
  Strings command = needs.installer;
  append(command, needs.options);
  append(command, needs.missing);
  return command;
}

Finding packages_missing(const PackageNeeds& needs) {
  Finding finding{.id = "build-packages-missing",
                  .family = "python-env",
                  .summary = fmt::format("the build needs {}", join(needs.missing, ", ")),
                  .fixes = {{.text = "install what is missing"}}};
  if (!needs.installer.empty())
    finding.fixes.front().run = {without_credentials(shell_join(install_missing_command(needs)))};
  return finding;
}

Command install_wheel_command(const PackageNeeds& needs, const fs::path& wheel, Variables environment) {
  Strings command = needs.installer;
  append(command, {"--no-deps", "--no-index", "--no-cache-dir", "--force-reinstall", wheel});
  // These are about what comes from an index. NVIDIA's images pin each of their own builds with the first.
  environment["PIP_CONSTRAINT"] = environment["UV_CONSTRAINT"] = "/dev/null";
  environment["PIP_REQUIRE_HASHES"] = environment["UV_REQUIRE_HASHES"] = "0";
  return {command, environment, "/"};
}

fs::path keep_wheel(const fs::path& wheel, const fs::path& folder) {
  const fs::path kept = folder / wheel.filename();
  fs::create_directories(folder);
  if (const auto made_at = changed_at(kept)) {
    const auto time = fmt::localtime(static_cast<std::time_t>(*made_at / 1'000'000'000));
    fs::path earlier = folder / "earlier" / fmt::format("{:%Y-%m-%d_%H.%M.%S}", time);
    while (is_file(earlier / wheel.filename())) earlier += "+";
    fs::create_directories(earlier);
    fs::rename(kept, earlier / wheel.filename());
  }
  std::error_code other_disk;
  fs::rename(wheel, kept, other_disk);
  if (other_disk) {
    const TemporaryFolder draft(folder);
    fs::copy_file(wheel, draft.path() / "wheel");
    fs::rename(draft.path() / "wheel", kept);
  }
  return kept;
}

bool holds_compiled_module(const fs::path& wheel) {
  Input archive(wheel);
  while (const auto name = archive.next_file()) {
    if (name->ends_with(".so")) return true;
  }
  return false;
}

}  // namespace torchmake
