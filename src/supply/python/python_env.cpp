#include "supply/python/python_env.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "sys/environment.hpp"

namespace torchmake {

fs::path write_script(std::string_view script, const fs::path& folder) {
  fs::path file = folder / fs::path(script).filename();
  write_file(file, embedded_text(script));
  return file;
}

fs::path write_script_with_modules(std::string_view script, const fs::path& folder) {
  for (const TextFile& file : embedded_files()) {
    const fs::path home = fs::path(file.path).parent_path();
    if (home == "src/supply/python" || home == fs::path(script).parent_path()) write_script(file.path, folder);
  }
  return write_script(script, folder);
}

Json last_json_line(const std::string& output) {
  const Strings lines = split(output, "\n");
  return Json::parse(lines.empty() ? "" : lines.back(), nullptr, false);
}

Json PythonEnv::ask(std::string_view script, const Strings& arguments) const {
  const TemporaryFolder folder;
  const Strings command = concatenated({python(), "-B", write_script_with_modules(script, folder.path())}, arguments);
  const Output output = capture({command, m_environment, folder.path()}, std::chrono::minutes(5));
  Json answer = last_json_line(output.out);
  if (answer.is_discarded()) throw SystemError(fmt::format("{} does not work:\n{}", python(), output.err));
  return answer;
}

const Strings& PythonEnv::installer() const {
  if (m_installer) return *m_installer;
  if (m_facts.has("python.pip")) return m_installer.emplace(Strings{python(), "-m", "pip", "install"});
  if (const auto uv = find_program("uv", m_environment))
    return m_installer.emplace(Strings{*uv, "pip", "install", "--python", python()});
  const std::string wheel = ask("src/supply/python/index.py", {"spare"});
  return m_installer.emplace(wheel.empty() ? Strings{} : Strings{python(), wheel + "/pip", "install"});
}

void PythonEnv::require_installable() const {
  const auto refuse = [&](const std::string& reason) {
    throw Stop(known_finding("python-not-yours", {{"reason", reason}}, m_facts));
  };
  // For the system's Python, pip falls back on the user's own folder.
  const auto site = m_facts.get("python.site");
  if (site && is_folder(*site) && !is_writable(*site) && !m_facts.is("python.environment", "system"))
    refuse("is in a read-only environment");
  if (installer().empty()) throw Stop(known_finding("no-installer", {}, m_facts));
  if (m_facts.is("python.environment", "venv") || m_facts.is("python.environment", "uv")) return;
  // Outside a virtual environment, the installer's own settings decide. So it is asked to install an empty list.
  const Strings nothing = command_for({.options = {"--no-index", "--no-cache-dir", "--requirement", "/dev/null"}});
  const Output answer = capture({nothing, m_environment, "/"}, std::chrono::minutes(2));
  if (answer.ok()) return;
  if (m_facts.is("python.managed", "true")) refuse("is managed by the system");
  if (std::string reason; RE2::PartialMatch(answer.err, "(?im)^error: (.*)", &reason))
    refuse("has an installer that says: " + reason);
}

Strings PythonEnv::command_for(const Installation& installation) const {
  const Strings from_file = {"--requirement=" + installation.file.string()};
  return concatenated(concatenated(installer(), installation.options),
                      installation.file.empty() ? installation.requirements : from_file);
}

}  // namespace torchmake
