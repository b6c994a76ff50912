#include "supply/toolchain/store.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/model/error.hpp"
#include "core/report/json.hpp"
#include "supply/toolchain/installer.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

constexpr const char* k_manifest = "toolchain.json";

PrivateToolchain toolchain_at(const fs::path& folder) {
  Json manifest = Json::parse(read_file(folder / k_manifest).value_or(""), nullptr, false);
  const bool is_valid = manifest.is_object() && manifest["format"] == 1 && manifest["version"].is_string();
  return {folder.filename(), is_valid ? manifest["version"].get<std::string>() : "", folder};
}

/// conda records each package as NAME-VERSION-BUILD.json.
std::string installed_version(const fs::path& prefix, const std::string& request) {
  const std::string package = request.substr(0, request.find('='));
  for (const auto& record : glob(prefix / "conda-meta", package + "-[0-9]*.json")) {
    return split(record.filename().string().substr(package.size()), "-").front();
  }
  throw SystemError(fmt::format("{} was not installed", package));
}

/// The store's path goes into variables that build systems split at spaces, and into GCC's spec files.
void require_plain_store() {
  if (RE2::PartialMatch(toolchain_store().string(), R"([\s"'\\$%:;,`])")) {
    throw SystemError(
        fmt::format("compilers do not work from {}: point XDG_CACHE_HOME at a folder whose path has no "
                    "spaces or punctuation",
                    toolchain_store().string()));
  }
}

void discard_toolchain(const fs::path& folder) {
  fs::remove(folder / k_manifest);  // Removed first, so that a partly deleted toolchain is never used.
  fs::remove_all(folder);
}

}  // namespace

fs::path toolchain_store() { return cache_folder() / "toolchains"; }

std::vector<PrivateToolchain> private_toolchains() {
  std::vector<PrivateToolchain> toolchains;
  for (const auto& folder : glob(toolchain_store(), "*-[0-9]*")) {
    if (is_folder(folder)) toolchains.push_back(toolchain_at(folder));
  }
  return toolchains;
}

std::optional<PrivateToolchain> fetched_toolchain(const ToolchainName& name) {
  const PrivateToolchain toolchain = toolchain_at(toolchain_store() / name.text());
  return toolchain.version.empty() ? std::nullopt : std::optional(toolchain);
}

std::uint64_t toolchain_bytes(const PrivateToolchain& toolchain) {
  std::uint64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator at(toolchain.folder, error), end; at != end; at.increment(error)) {
    if (at->is_symlink(error) || !at->is_regular_file(error)) continue;
    bytes += at->file_size(error) / std::max<std::uintmax_t>(at->hard_link_count(error), 1);
  }
  return bytes;
}

Fix toolchain_offer(const ToolchainName& name, const Facts& machine, const Variables& environment) {
  require_plain_store();
  const CondaInstaller installer(toolchain_store(), machine, environment);
  return {.text = fmt::format("fetch {} from conda-forge into {}, {}", name.title(), toolchain_store().string(),
                              installer.description()),
          .actions = {RunCommand{"torchmake toolchains --yes --fetch " + name.text()}}};
}

PrivateToolchain fetch_toolchain(const ToolchainName& name, const Facts& machine, const Variables& environment) {
  require_plain_store();
  FileLock lock(toolchain_store() / ".lock");
  while (!lock.acquire()) continue;  // Each attempt waits a moment.
  if (auto toolchain = fetched_toolchain(name)) return *toolchain;

  const fs::path folder = toolchain_store() / name.text();
  const Strings packages = toolchain_packages(name, machine);
  try {
    discard_toolchain(folder);
    CondaInstaller(toolchain_store(), machine, environment).create(folder, packages, lock);
    write_file(folder / k_manifest,
               json_document({{"version", installed_version(folder, packages.front())}, {"packages", packages}}));
  } catch (const std::runtime_error& error) {
    discard_toolchain(folder);
    throw SystemError(
        fmt::format("{} could not be fetched, and its files were removed: {}", name.title(), error.what()));
  }
  return toolchain_at(folder);
}

void remove_toolchain(const PrivateToolchain& toolchain) {
  FileLock lock(toolchain_store() / ".lock");
  if (!lock.acquire()) throw SystemError("another torchmake is fetching a toolchain: try again once it has finished");
  discard_toolchain(toolchain.folder);
}

}  // namespace torchmake
