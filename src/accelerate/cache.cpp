#include "accelerate/cache.hpp"

#include <fmt/core.h>

#include "accelerate/dependency_file.hpp"
#include "model/error.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

struct CcacheSetting {
  std::string value;
  bool is_users = false;
};

/// From lines such as "(default) base_dir = " and "(/etc/ccache.conf) max_size = 5G".
std::map<std::string, CcacheSetting> ccache_settings(const std::string& ccache, const Variables& environment) {
  std::map<std::string, CcacheSetting> settings;
  for (const auto& line : split(capture({{ccache, "-p"}, environment}).out, "\n")) {
    const auto equals = line.find(" =");
    const auto name = line.rfind(") ", equals);
    if (equals == std::string::npos || name == std::string::npos) continue;
    settings[line.substr(name + 2, equals - name - 2)] = {std::string(trim(line.substr(equals + 2))),
                                                          !line.starts_with("(default)")};
  }
  return settings;
}

/// ccache fails every compile when it cannot write, as under a read-only home.
bool can_be_written(fs::path folder) {
  while (!is_folder(folder) && folder.has_relative_path()) folder = folder.parent_path();
  return folder.empty() || is_writable(folder);
}

CompilerCache set_up_ccache(const std::string& ccache, const CacheWish& wish, const Variables& environment) {
  auto settings = ccache_settings(ccache, environment);
  if (settings["disable"].value == "true") return {.reason = "ccache is disabled"};
  if (!can_be_written(settings["cache_dir"].value)) return {.reason = "ccache's folder is read-only"};
  CompilerCache cache{.command = {ccache}, .reason = "it is installed"};
  const auto is_free = [&](const char* name) { return settings.contains(name) && !settings[name].is_users; };
  if (is_free("base_dir") && !wish.root.empty()) cache.environment["CCACHE_BASEDIR"] = wish.root;
  if (is_free("hash_dir") && !wish.will_debug) cache.environment["CCACHE_NOHASHDIR"] = "1";
  cache.calls_back = is_free("prefix_command");
  if (cache.calls_back) cache.environment["CCACHE_PREFIX"] = k_miss_stub;
  cache.may_trust_dependencies = is_free("depend_mode");
  const std::string& extra = settings["extra_files_to_hash"].value;
  cache.environment["CCACHE_EXTRAFILES"] =
      fmt::format("{}{}{}", extra, extra.empty() ? "" : ":", wish.hidden_inputs.string());
  if (wish.url.empty()) return cache;
  const bool has_new_name = settings.contains("remote_storage");
  const char* remote = has_new_name ? "remote_storage" : "secondary_storage";
  if (!settings.contains(remote)) throw InputError("--cache-url needs ccache 4.4 or later");
  cache.environment[has_new_name ? "CCACHE_REMOTE_STORAGE" : "CCACHE_SECONDARY_STORAGE"] =
      trim(fmt::format("{} {}", settings[remote].value, wish.url));
  cache.reason += "; --cache-url adds a remote store";
  return cache;
}

}  // namespace

Variables CompilerCache::environment_for(const CompileCommand& compile) const {
  // A precompiled header of the project's own would hide its headers from the dependency file.
  const bool is_whole = compile.lists_system_headers && compile.language != Language::cuda;
  const bool has_own_pch = std::ranges::any_of(compile.forced_headers, [&](const std::string& header) {
    return fs::exists(compile.path(header + ".gch")) || fs::exists(compile.path(header + ".pch"));
  });
  return may_trust_dependencies && is_whole && !has_own_pch ? Variables{{"CCACHE_DEPEND", "1"}} : Variables{};
}

CompilerCache choose_cache(const CacheWish& wish, const Facts& facts, const Variables& environment) {
  const auto ccache = facts.get("ccache.path");
  if (!wish.url.empty()) {
    const std::string scheme = wish.url.substr(0, wish.url.find(':'));
    if (!contains(wish.url, ":") || !(scheme == "file" || scheme.starts_with("http") || scheme.starts_with("redis")))
      throw InputError("--cache-url takes an address such as redis://host, http://host/path or file:/folder");
    if (!ccache) throw InputError("--cache-url needs ccache, which is not installed");
  }
  if (ccache) return set_up_ccache(*ccache, wish, environment);
  const auto sccache = find_program("sccache", environment);
  if (!sccache) return {.reason = "neither ccache nor sccache is installed"};
  // Its server does the compiling. One that is not a daemon ends with the build, and its compilers with it.
  CompilerCache cache{.command = {*sccache}, .environment = {{"SCCACHE_NO_DAEMON", "1"}}, .reason = "it is installed"};
  if (!wish.root.empty() && !variable(environment, "SCCACHE_BASEDIRS"))
    cache.environment["SCCACHE_BASEDIRS"] = wish.root;
  return cache;
}

std::string hidden_inputs(const Facts& facts, const Variables& environment) {
  Strings values;
  for (const char* key : {"cxx.id", "cxx.version", "cc.id", "cc.version"})
    values.push_back(facts.get(key).value_or(""));
  if (facts.is("env.USE_CUDA", "1")) {
    for (const char* key : {"cuda.version", "nvcc.host.version"}) values.push_back(facts.get(key).value_or(""));
    for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"})
      values.push_back(variable(environment, name).value_or(""));
  }
  return join(values, "\n");
}

void make_dependencies_relative(const CompileCommand& compile, const fs::path& root) {
  const fs::path path = compile.path(compile.dependency_file);
  const std::string text = read_file(path).value_or("");
  if (root.empty() || shell_quote(root.string()) == root || text.empty()) return;
  DependencyFile file = DependencyFile::parse(text);
  const std::string start = root / "";
  for (auto& input : file.inputs) {
    if (input.starts_with(start)) input = fs::path(input).lexically_relative(compile.folder);
  }
  write_file(path, file.text());
}

long long cache_cleanups(const CompilerCache& cache) {
  if (!cache.calls_back) return 0;
  const Strings words = split(capture({{cache.command.front(), "--print-stats"}}).out, "\t\n");
  const auto name = std::ranges::find(words, "cleanups_performed");
  return std::distance(name, words.end()) > 1 ? parse_integer(name[1]).value_or(0) : 0;
}

}  // namespace torchmake
