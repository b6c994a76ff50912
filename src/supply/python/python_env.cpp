#include "supply/python/python_env.hpp"

#include <archive_entry.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/report/text.hpp"
#include "supply/python/source_spec.hpp"
#include "sys/environment.hpp"
#include "sys/input.hpp"
#include "sys/text_input.hpp"

namespace torchmake {

fs::path write_script(std::string_view script, const fs::path& folder) {
  fs::path file = folder / fs::path(script).filename();
  write_file(file, embedded_text(script));
  return file;
}

Json last_json_line(const std::string& output) {
  const Strings lines = split(output, "\n");
  return Json::parse(lines.empty() ? "" : lines.back(), nullptr, false);
}

Json PythonEnv::ask(std::string_view script, const Strings& arguments) const {
  const TemporaryFolder folder;
  const Strings command = concatenated({python(), "-B", write_script(script, folder.path())}, arguments);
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
  return concatenated(concatenated(installer(), installation.options), installation.requirements);
}

void PythonEnv::install(const Installation& installation, Supervisor& supervisor) const {
  if (supervisor.run({.activity = "installing",
                      .command = {command_for(installation), m_environment, "/"},
                      .must_finish = true}) == 0)
    return;
  const fs::path& log = supervisor.log_path();
  Findings causes = causes_in_log(log, m_facts);
  std::erase_if(causes, [](const Finding& cause) { return cause.confidence == Confidence::guess; });
  if (has_error(causes)) throw Stop(causes);
  std::string error;
  RE2::PartialMatch(read_file(log).value_or(""), "(?m)^(ERROR: .*)", &error);
  throw Stop(known_finding("installer-failed", {{"log", log}, {"error", without_credentials(error)}}));
}

/// If the disk fills up, pip leaves a partly installed package. pip deletes the old package last, so both must fit.
void PythonEnv::require_room(const fs::path& wheel) const {
  constexpr std::uintmax_t k_block = 4096;
  const std::string site = m_facts.text("python.site");
  std::uintmax_t needed = 0;
  Input archive(wheel);
  while (archive_entry* entry = archive.next_entry())
    needed += (static_cast<std::uintmax_t>(archive_entry_size(entry)) / k_block + 1) * k_block;
  if (std::error_code unknown; !is_writable(site) || fs::space(site, unknown).available >= needed) return;
  Finding finding = known_finding("disk-full", {}, m_facts);
  finding.detail = fmt::format("Installing takes {} MiB in {}. Nothing there was changed.", (needed >> 20U) + 1, site);
  finding.fixes = {{.text = "free some space there, then build again. Nothing is compiled twice"}};
  throw Stop(finding);
}

void PythonEnv::install_wheel(fs::path wheel, Supervisor& supervisor) const {
  require_room(wheel);
  // pip ends a path at ";" and cannot take one that is not UTF-8, and uv ends one at "#".
  std::optional<TemporaryFolder> plain;
  if (const std::string path = wheel; printable(path) != path || path.find_first_of(";#") != std::string::npos) {
    wheel = plain.emplace().path() / wheel.filename();
    fs::create_symlink(path, wheel);
  }
  // Constraints and hashes are meant for packages from an index. NVIDIA's images use them to pin their own builds.
  PythonEnv unconstrained = *this;
  unconstrained.m_environment["PIP_CONSTRAINT"] = unconstrained.m_environment["UV_CONSTRAINT"] = "/dev/null";
  unconstrained.m_environment["PIP_REQUIRE_HASHES"] = unconstrained.m_environment["UV_REQUIRE_HASHES"] = "0";
  unconstrained.install({{wheel}, {"--no-deps", "--no-index", "--no-cache-dir", "--force-reinstall"}}, supervisor);
}

}  // namespace torchmake
