#include "supply/python/source_spec.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/model/error.hpp"
#include "core/model/text.hpp"
#include "core/model/words.hpp"
#include "host/settings/own_knowledge.hpp"

namespace torchmake {
namespace {

/// Follows pip's rule, under which a dot alone does not make a path: ruamel.yaml is a package name.
bool looks_like_path(const std::string& text) {
  static const LazyRE2 k_file = {R"((?i)^[.~]|[/\\]|\.(zip|tar|t?gz|t?bz2?|t?xz|tar\.zst|whl)$)"};
  return RE2::PartialMatch(text, *k_file);
}

/// Takes the package name from a wheel's file name: NAME-VERSION-….whl.
void name_by_wheel(SourceSpec& spec) {
  static const LazyRE2 k_wheel = {R"((?:^|/)([\w.]+)-\d[^/]*\.whl(?:[?#]|$))"};
  if (std::string name; spec.name.empty() && RE2::PartialMatch(spec.location, *k_wheel, &name))
    spec.name = canonical_name(name);
}

void read_url(SourceSpec& spec, const std::string& text, const fs::path& folder) {
  // The "@" before a ref comes after the host. The host part may have an "@" of its own, after a user name.
  static const LazyRE2 k_ref = {R"(([^/]*//[^/]*/.*|[^/@]+@[^/:]+:.*)@([^@]+))"};
  static const LazyRE2 k_egg = {R"([#&]egg=([\w.-]+))"};
  static const LazyRE2 k_egg_extras = {R"([#&]egg=[\w.-]+\[([^\]]*)\])"};
  static const LazyRE2 k_hash = {R"([#&](md5|sha\d+)=(\w+))"};
  static const LazyRE2 k_subdirectory = {R"([#&]subdirectory=([^&]+))"};
  static const LazyRE2 k_file = {"file:(?://(?:localhost)?)?(.*)"};
  if (std::string egg; spec.name.empty() && RE2::PartialMatch(text, *k_egg, &egg)) spec.name = canonical_name(egg);
  if (spec.extras.empty()) RE2::PartialMatch(text, *k_egg_extras, &spec.extras);
  if (std::string kind, digest; RE2::PartialMatch(text, *k_hash, &kind, &digest))
    spec.hashes = {kind + ":" + lower_case(digest)};
  RE2::PartialMatch(text, *k_subdirectory, &spec.subdirectory);
  const std::string url = text.substr(0, text.find('#'));
  if (url.starts_with("git+")) {
    spec.kind = SourceSpec::Kind::git;
    const std::string address = url.substr(4);
    if (!RE2::FullMatch(address, *k_ref, &spec.location, &spec.ref)) spec.location = address;
    spec.ref = percent_decoded(spec.ref);
  } else if (std::string path; RE2::FullMatch(url, *k_file, &path)) {
    spec.location = (folder / percent_decoded(path) / spec.subdirectory).lexically_normal();
    if (spec.location.size() > 1 && spec.location.ends_with('/')) spec.location.pop_back();
  } else {
    spec.kind = SourceSpec::Kind::url;
    spec.location = text;
  }
}

}  // namespace

std::string SourceSpec::exact_version() const {
  static const LazyRE2 k_exact = {R"((?:.*,)?={2,3}v?([\w.!]+)(?:\+[\w.]+)?(?:,.*)?)"};
  std::string version;
  RE2::FullMatch(specifier, *k_exact, &version);
  return version;
}

std::string SourceSpec::shown() const { return without_credentials(text); }

std::optional<SourceSpec> parse_requirement(std::string_view line, const fs::path& folder) {
  static const LazyRE2 k_marked = {R"((.*?)\s*;\s*(.*["'].*))"};
  static const LazyRE2 k_url = {R"((?:([\w.-]+)\s*(?:\[([^\]]*)\])?\s*@\s*)?((?:git\+|file:|[a-z+]+://).+))"};
  static const LazyRE2 k_name = {R"(([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*)"
                                 R"(\(?((?:\s*(?:===?|[<>]=?|[~!]=)\s*[\w.*+!-]+\s*,?)*)\)?)"};
  static const LazyRE2 k_extras = {R"((.+)\[([\w ,.-]*)\])"};
  SourceSpec spec{.text = std::string(trim(line))};
  std::string text;
  if (!RE2::FullMatch(spec.text, *k_marked, &text, &spec.marker)) text = spec.text;
  if (std::string url; RE2::FullMatch(text, *k_url, &spec.name, &spec.extras, &url)) {
    // As in pip, extras may follow an address that has no name before it.
    if (std::string rest; spec.name.empty() && RE2::FullMatch(url, *k_extras, &rest, &spec.extras)) url = rest;
    spec.name = canonical_name(spec.name);
    read_url(spec, url, folder);
  } else if (std::string path = text; RE2::FullMatch(text, *k_extras, &path, &spec.extras), looks_like_path(path)) {
    spec.location = folder / replace_all(path, "\\", "/");
  } else if (RE2::FullMatch(text, *k_name, &spec.name, &spec.extras, &spec.specifier)) {
    spec.kind = SourceSpec::Kind::name;
    const Recipe* recipe = find_recipe(spec.name);
    spec.name = canonical_name(recipe != nullptr ? recipe->name : spec.name);
    spec.specifier = join(split(spec.specifier, " \t"), "");
  } else {
    return std::nullopt;
  }
  spec.extras = join(split(spec.extras, ", \t"), ",");
  name_by_wheel(spec);
  return spec;
}

std::string required_name(const std::string& requirement) {
  return parse_requirement(requirement, "").value_or(SourceSpec{}).name;
}

bool is_local_requirement(const std::string& requirement) {
  const auto parsed = parse_requirement(requirement, "");
  return parsed && parsed->kind == SourceSpec::Kind::local;
}

SourceSpec source_from_argument(const std::string& text) {
  if (is_file(text) || is_folder(text)) return {.text = text, .location = text};
  const auto spec = parse_requirement(text, "");
  // On a command line, a name such as setup.py is more likely a missing file than a package.
  const bool is_like_file =
      spec && spec->kind == SourceSpec::Kind::name && RE2::PartialMatch(text, R"((?i)\.(py|txt|toml|ya?ml|cfg)$)");
  const bool is_absent = is_like_file || (spec && spec->kind == SourceSpec::Kind::local && !is_file(spec->location) &&
                                          !is_folder(spec->location));
  std::error_code ignored;
  if (!spec || is_absent || fs::is_symlink(text, ignored)) {
    const bool has_lone_equals = !spec && std::ranges::count(text, '=') == 1;
    throw InputError(fmt::format("there is no folder or sdist named {}{}", text,
                                 has_lone_equals ? "; a package's version is written NAME==VERSION" : ""));
  }
  if (spec->kind == SourceSpec::Kind::url) {
    throw InputError(fmt::format("{} is not a git+ URL: write git+URL for a repository, and download an archive first",
                                 spec->shown()));
  }
  return *spec;
}

std::string similar_local_name(const std::string& name) {
  Variables folders;
  Strings names;
  for (const auto& path : glob(".", "*")) {
    if (is_folder(path)) folders[names.emplace_back(canonical_name(path.filename().string()))] = path.filename();
  }
  return folders[likely_meant(name, names).value_or("")];
}

}  // namespace torchmake
