#include "supply/python/pending_install.hpp"

#include <archive_entry.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "core/report/text.hpp"
#include "supply/python/source_spec.hpp"
#include "sys/environment.hpp"
#include "sys/input.hpp"
#include "sys/text_input.hpp"

namespace torchmake {
namespace {

constexpr std::string_view k_pending_script = "src/supply/python/pending.py";

/// A path to the wheel that the installer can take. pip ends a path at ";" and cannot take one that is not
/// UTF-8, and uv ends one at "#".
fs::path plain_path(const fs::path& wheel, const fs::path& spare_folder) {
  const std::string path = wheel;
  if (printable(path) == path && path.find_first_of(";#") == std::string::npos) return wheel;
  fs::create_symlink(wheel, spare_folder / wheel.filename());
  return spare_folder / wheel.filename();
}

}  // namespace

std::string PackageChange::text() const {
  const auto parts = [](const std::string& version) { return Version::parse(version).value_or(Version{}).parts; };
  const char* verb = parts(new_version) > parts(old_version)   ? "upgrade"
                     : parts(new_version) < parts(old_version) ? "downgrade"
                                                               : "change";
  return fmt::format("{} {} from {} to {}{}{}", verb, name, old_version, new_version,
                     breaks.empty() ? "" : ", and so break ", join(breaks, "; "));
}

void PendingInstall::run_installer(const Stage& stage, Supervisor& supervisor) const {
  if (supervisor.run(stage) == 0) return;
  const fs::path& log = supervisor.log_path();
  Findings causes = causes_in_log(log, m_target.facts());
  std::erase_if(causes, [](const Finding& cause) { return cause.confidence == Confidence::guess; });
  if (has_error(causes)) throw Stop(causes);
  std::string error;
  RE2::PartialMatch(read_file(log).value_or(""), "(?m)^(ERROR: .*)", &error);
  throw Stop(known_finding("installer-failed", {{"log", log}, {"error", without_credentials(error)}}));
}

void PendingInstall::add_packages(const Installation& packages, Supervisor& supervisor) {
  Layer layer{packages, m_folder / std::to_string(m_layers.size())};
  const PythonEnv below(m_target.facts(), with_packages(m_target.environment()));
  const std::string key = text_hash(join(concatenated(commands(), m_target.command_for(packages)), "\n"));
  const Json prepared = below.ask(k_pending_script, {"prepare", layer.prefix, key, m_target.uses_uv() ? "uv" : "pip"});
  layer.site = percent_decoded(prepared.at("site").get<std::string>());
  if (!prepared.at("complete")) {
    // The user's settings may send pip to another folder, which would then be changed.
    Installation in_scratch = packages;
    if (!m_target.uses_uv()) append(in_scratch.options, {"--prefix", layer.prefix, "--target=", "--root=/"});
    Variables environment = m_target.environment();
    environment["PIP_USER"] = "0";
    Strings command = m_target.command_for(in_scratch);
    std::ranges::replace(command, m_target.python(), (layer.prefix / "bin/python").string());
    run_installer({.activity = "fetching packages", .command = {command, environment, "/"}}, supervisor);
    m_target.ask(k_pending_script, {"finish", layer.prefix});
  }
  // Constraints keep torch, but they do not hold for a requirement that is a path or an address.
  if (m_target.facts().has("torch.version") && !glob(layer.site, "torch-[0-9]*-info").empty())
    throw Stop(known_finding("requirement-replaces-torch"));
  m_layers.push_back(layer);
}

void PendingInstall::add_wheel(const fs::path& wheel, const std::optional<Provenance>& provenance) {
  m_wheel = wheel;
  // A kill leaves the last one behind, and the wheel of PyTorch is too large for many a /tmp.
  fs::remove_all(m_folder / "wheel");
  fs::create_directories(m_folder / "wheel");
  m_work.emplace(m_folder / "wheel");
  fs::create_directory(wheel_folder());
  unpack_archive(wheel, wheel_folder());
  for (const auto& metadata : glob(wheel_folder(), "*.dist-info")) {
    if (provenance) record_provenance({.metadata = metadata}, *provenance);
    // preview_command() fills the wheel's folder with links to every other package, so the metadata is kept apart too.
    fs::create_directories(m_work->path() / "metadata");
    fs::create_directory_symlink(metadata, m_work->path() / "metadata" / metadata.filename());
  }
}

Strings PendingInstall::requirements() const {
  Strings all;
  for (const auto& layer : m_layers) append(all, layer.packages.requirements);
  return all;
}

Strings PendingInstall::commands() const {
  Strings lines;
  lines.reserve(m_layers.size());
  for (const auto& layer : m_layers) lines.push_back(shell_join(m_target.command_for(layer.packages)));
  return lines;
}

std::string PendingInstall::python() const {
  return m_layers.empty() ? m_target.python() : (m_layers.back().prefix / "bin/python").string();
}

Variables PendingInstall::with_packages(Variables environment) const {
  const auto put_first = [&](const char* name, const fs::path& folder) {
    const auto rest = variable(environment, name);
    environment[name] = folder.string() + (rest ? ":" + *rest : "");
  };
  // Otherwise the build would put the environment's programs first, before the newer ones that were added.
  if (!m_layers.empty() && !m_target.facts().is("python.environment", "system"))
    put_first("PATH", fs::path(m_target.facts().text("python.prefix")) / "bin");
  for (const auto& layer : m_layers) {
    put_first("PATH", layer.prefix / "programs");
    put_first("PYTHONPATH", layer.site);
  }
  return environment;
}

Strings PendingInstall::layers() const {
  Strings folders;
  for (const auto& layer : m_layers) folders.insert(folders.begin(), layer.site);
  if (m_work) folders.insert(folders.begin(), m_work->path() / "metadata");
  return folders;
}

Strings PendingInstall::preview_command(bool for_elsewhere) const {
  Strings folders = layers();
  folders.front() = wheel_folder();
  const fs::path script = write_script_with_modules(k_pending_script, m_work.value().path() / "scripts");
  const Strings start = {m_target.python(), "-S", "-B", script, "preview", for_elsewhere ? "first" : "in-place"};
  return concatenated(concatenated(start, folders), {"--"});
}

std::vector<PackageChange> PendingInstall::changes() const {
  std::vector<PackageChange> list;
  for (const Json& each : m_target.ask(k_pending_script, concatenated({"changes"}, layers())))
    list.push_back({each["name"], each["old"], each["new"], each["breaks"]});
  return list;
}

/// Says so beforehand, because the installer's own error does not name the disk that is full.
void PendingInstall::require_room() const {
  constexpr std::uintmax_t k_block = 4096;
  const std::string site = m_target.facts().text("python.site");
  std::uintmax_t needed = 0;
  Input archive(m_wheel);
  while (archive_entry* entry = archive.next_entry())
    needed += (static_cast<std::uintmax_t>(archive_entry_size(entry)) / k_block + 1) * k_block;
  if (std::error_code unknown; !is_writable(site) || fs::space(site, unknown).available >= needed) return;
  Finding finding = known_finding("disk-full", {}, m_target.facts());
  finding.detail = fmt::format("Installing takes {} MiB in {}. Nothing there was changed.", (needed >> 20U) + 1, site);
  finding.fixes = {{.text = "free some space there, then build again. Nothing is compiled twice"}};
  throw Stop(finding);
}

void PendingInstall::commit(Supervisor& supervisor) {
  const TemporaryFolder scripts;
  const fs::path script = write_script_with_modules("src/supply/python/transaction.py", scripts.path());
  Strings command = concatenated({m_target.python(), "-B", script}, layers());
  for (const auto& layer : m_layers) append(command, concatenated({"--"}, m_target.command_for(layer.packages)));
  if (!m_wheel.empty()) {
    require_room();
    // Constraints and hashes are meant for what comes from an index. NVIDIA's images pin their own builds with them.
    append(command, {"--", "PIP_CONSTRAINT=/dev/null", "UV_CONSTRAINT=/dev/null", "PIP_REQUIRE_HASHES=0",
                     "UV_REQUIRE_HASHES=0"});
    append(command, m_target.command_for({{plain_path(m_wheel, scripts.path())},
                                          {"--no-deps", "--no-index", "--no-cache-dir", "--force-reinstall"}}));
  }
  run_installer({.activity = "installing", .command = {command, m_target.environment(), "/"}, .must_finish = true},
                supervisor);
}

}  // namespace torchmake
