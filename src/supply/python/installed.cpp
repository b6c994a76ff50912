#include "supply/python/installed.hpp"

#include <fmt/core.h>

#include "core/model/words.hpp"

namespace torchmake {
namespace {

constexpr const char* k_provenance_file = "torchmake.json";

/// An empty object for a file that is absent or damaged.
Json metadata_json(const InstalledPackage& package, const char* name) {
  const Json json = Json::parse(read_file(package.metadata / name).value_or(""), nullptr, false);
  return json.is_object() ? json : Json::object();
}

bool is_python_project(const fs::path& folder) {
  return is_file(folder / "setup.py") || is_file(folder / "pyproject.toml");
}

/// See "Direct URL Data Structure" in the Python Packaging User Guide.
std::optional<Provenance> direct_provenance(const Json& direct) {
  const std::string url = direct.value("url", "");
  const std::string subdirectory = direct.value("subdirectory", "");
  const std::string fragment = subdirectory.empty() ? "" : "#subdirectory=" + subdirectory;
  if (direct.contains("vcs_info")) {
    const Json& vcs = direct["vcs_info"];
    if (vcs.value("vcs", "") != "git") return std::nullopt;
    return Provenance{fmt::format("git+{}@{}{}", url, vcs.value("commit_id", "HEAD"), fragment)};
  }
  constexpr std::string_view k_file = "file://";
  if (!url.starts_with(k_file)) return std::nullopt;  // `build` does not accept the URL of an archive.
  const fs::path path = percent_decoded(url.substr(std::min(url.find('/', k_file.size()), url.size())));
  if (direct.contains("dir_info"))
    return Provenance{subdirectory.empty() ? path : path / subdirectory, direct["dir_info"].value("editable", false)};
  if (path.extension() != ".whl") return Provenance{path};
  const fs::path project = path.parent_path().parent_path();
  const bool was_built_there = path.parent_path().filename() == "dist" && is_python_project(project);
  return was_built_there ? std::optional(Provenance{project}) : std::nullopt;
}

std::optional<Provenance> read_provenance(const InstalledPackage& package) {
  const Json own = metadata_json(package, k_provenance_file);
  if (own.value("format", 0) == 1) {
    return Provenance{own.at("origin"),
                      own.value("develop", false),
                      own.value("archs", ""),
                      own.value("torch", ""),
                      false,
                      own.value("switches", Variables{}),
                      own.value("hash", "")};
  }
  if (const Json direct = metadata_json(package, "direct_url.json"); direct.contains("url"))
    return direct_provenance(direct);
  // `setup.py develop` leaves its metadata in the source.
  const fs::path parent = package.metadata.parent_path();
  const bool is_in_place = package.metadata.extension() == ".egg-info" && !parent.string().ends_with("-packages");
  for (const fs::path& folder : {parent, parent.parent_path()}) {
    if (is_in_place && is_python_project(folder)) return Provenance{folder, true};
  }
  const std::string installer(trim(read_file(package.metadata / "INSTALLER").value_or("")));
  if (installer != "pip" && installer != "uv") return std::nullopt;
  return Provenance{.origin = fmt::format("{}=={}", package.name, package.version.substr(0, package.version.find('+'))),
                    .by_name = true};
}

}  // namespace

std::vector<InstalledPackage> installed_packages(const PythonEnv& python, const std::string& name) {
  const Json listed = python.ask("src/supply/python/installed.py", {name});
  std::vector<InstalledPackage> packages;
  packages.reserve(listed.size());
  for (const Json& each : listed) {
    Strings files;
    for (const Json& file : each["files"]) files.push_back(percent_decoded(file.get<std::string>()));
    packages.push_back(
        {each["name"], each["version"], percent_decoded(each["metadata"].get<std::string>()), files, each["own"]});
  }
  return packages;
}

void record_provenance(const InstalledPackage& package, const Provenance& provenance) {
  const auto listing = read_file(package.metadata / "RECORD");
  if (!listing) return;
  // The file is added to RECORD before it is written, so that an uninstall never leaves it behind.
  const std::string line = fmt::format("{}/{},,\n", package.metadata.filename().string(), k_provenance_file);
  if (!contains(*listing, line)) write_file(package.metadata / "RECORD", line + *listing);
  write_file(package.metadata / k_provenance_file, json_document({{"origin", provenance.origin},
                                                                  {"develop", provenance.develop},
                                                                  {"archs", provenance.archs},
                                                                  {"torch", provenance.torch},
                                                                  {"switches", provenance.switches},
                                                                  {"hash", provenance.hash}}));
}

std::optional<Provenance> provenance_of(const InstalledPackage& package) {
  try {
    return read_provenance(package);
  } catch (const Json::exception&) {
    return std::nullopt;  // A record with values of the wrong type is ignored.
  }
}

}  // namespace torchmake
