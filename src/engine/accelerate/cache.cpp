#include "engine/accelerate/cache.hpp"

#include <fmt/core.h>

#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "engine/shim/shim.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

struct CcacheSetting {
  std::string value;
  bool is_set_by_user = false;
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

CompilerCache set_up_ccache(const std::string& ccache, const CacheRequest& request, const Variables& environment) {
  auto settings = ccache_settings(ccache, environment);
  // A single invalid setting makes ccache fail every compile. So does a read-only cache folder.
  if (settings.empty()) return {.reason = "ccache -p fails"};
  if (settings["disable"].value == "true") return {.reason = "ccache is disabled"};
  if (!can_be_written(settings["cache_dir"].value)) return {.reason = "ccache's folder is read-only"};
  CompilerCache cache{.kind = CompilerCache::Kind::ccache, .command = {ccache}, .reason = "it is installed"};
  const auto is_default = [&](const char* name) { return settings.contains(name) && !settings[name].is_set_by_user; };
  const auto is = [&](const char* name, const char* value) {
    return settings.contains(name) && settings[name].value == value;
  };
  if (is_default("base_dir") && !request.root.empty()) cache.environment["CCACHE_BASEDIR"] = request.root;
  if (is_default("hash_dir") && !request.will_debug) cache.environment["CCACHE_NOHASHDIR"] = "1";
  cache.calls_back = is_default("prefix_command");
  if (cache.calls_back) cache.environment["CCACHE_PREFIX"] = k_miss_stub;
  cache.may_use_depend_mode = (is_default("depend_mode") || is("depend_mode", "true")) && !is("direct_mode", "false") &&
                              !is("run_second_cpp", "false");
  cache.environment["CCACHE_EXTRAFILES"] = settings["extra_files_to_hash"].value;
  if (request.url.empty()) return cache;
  const bool has_new_name = settings.contains("remote_storage");
  const char* remote = has_new_name ? "remote_storage" : "secondary_storage";
  if (!settings.contains(remote)) throw InputError("--cache-url needs ccache 4.4 or later");
  cache.environment[has_new_name ? "CCACHE_REMOTE_STORAGE" : "CCACHE_SECONDARY_STORAGE"] =
      trim(fmt::format("{} {}", settings[remote].value, request.url));
  cache.reason += "; --cache-url adds a remote store";
  return cache;
}

CompilerCache set_up_sccache(const std::string& sccache, const CacheRequest& request, const Variables& environment) {
  // sccache's server runs the compilers. If the server is not a daemon, it and its compilers end with the build.
  CompilerCache cache{.kind = CompilerCache::Kind::sccache,
                      .command = {sccache},
                      .environment = {{"SCCACHE_NO_DAEMON", "1"}},
                      .reason = "it is installed"};
  if (const auto files = variable(environment, "SCCACHE_EXTRAFILES")) cache.environment["SCCACHE_EXTRAFILES"] = *files;
  if (!request.root.empty() && !request.will_debug && !variable(environment, "SCCACHE_BASEDIRS"))
    cache.environment["SCCACHE_BASEDIRS"] = request.root;
  // From version 0.9, sccache caches each program that nvcc runs.
  const auto version = Version::parse(first_match(capture({{sccache, "--version"}, environment}).out, R"((\d\S+))"));
  cache.sees_nvcc_passes = version >= Version::parse("0.9");
  return cache;
}

HiddenInputs hidden_inputs(const fs::path& folder, const Facts& facts, const Variables& environment) {
  const auto tool = [&](const std::string& role) {
    return facts.text(role + ".id") + "\n" + facts.text(role + ".version");
  };
  HiddenInputs hidden{folder, tool("cxx") + "\n" + tool("cc"),
                      facts.text("cuda.version") + "\n" + tool("nvcc.host") + nvcc_variables(environment)};
  const std::string processor = read_file("/proc/cpuinfo").value_or("");
  for (const char* field : {"model name", "flags", "CPU implementer", "CPU part", "Features"})
    hidden.machine += first_match(processor, fmt::format(R"(^{}\s*(:.*))", field));
  for (const auto& [key, fact] : facts.all()) {
    if (key.starts_with("gpu.") && key.ends_with(".capability")) hidden.machine += " " + fact.value;
  }
  return hidden;
}

/// Whether the dependency file will name all that the compile reads, so that ccache need not preprocess.
bool lists_every_input(const CompileCommand& compile) {
  // The dependency file omits the headers inside a project's own precompiled header.
  const bool has_own_pch = std::ranges::any_of(compile.forced_headers, [&](const std::string& header) {
    return is_file(compile.path(header + ".gch")) || is_file(compile.path(header + ".pch"));
  });
  // It also omits files that the assembler embeds with .incbin. ccache notices .incbin only in preprocessed text.
  return compile.lists_system_headers && !has_own_pch &&
         !contains(lower_case(read_file(compile.path(compile.source)).value_or("")), "incbin");
}

}  // namespace

fs::path HiddenInputs::file_for(const Strings& command) const {
  std::string text = compilers;
  if (calls_nvcc(command)) text += "\n" + nvcc;
  if (names_this_machine(command)) text += "\n" + machine;
  fs::path file = folder / text_hash(text);
  write_file(file, text);
  return file;
}

bool CompilerCache::can_cache(const Strings& stock, const std::optional<CompileCommand>& compile) const {
  if (command.empty() || !contains(stock, "-c")) return false;
  return kind == Kind::custom || !calls_nvcc(stock) || sees_nvcc_passes ||
         (may_use_depend_mode && compile && lists_every_input(*compile));
}

CachedCall CompilerCache::call_for(const Strings& stock, const std::optional<CompileCommand>& compile) const {
  CachedCall call{stock, environment};
  if (kind == Kind::ccache && compile) {
    // Rewrite torch's nvcc flags and CMake's precompiled header into forms that ccache understands.
    CompileCommand direct = *compile;
    const fs::path source = direct.path(direct.source);
    if (const fs::path forwarded = forwarded_source(source); forwarded != source) direct.source = forwarded;
    call.command = direct.words();
    const bool is_supported_compiler = direct.language != Language::cuda || calls_nvcc(stock);
    if (may_use_depend_mode && is_supported_compiler && lists_every_input(direct))
      call.variables["CCACHE_DEPEND"] = "1";
  }
  if (kind != Kind::custom) {
    std::string& files = call.variables[kind == Kind::ccache ? "CCACHE_EXTRAFILES" : "SCCACHE_EXTRAFILES"];
    files += (files.empty() ? "" : ":") + hidden.file_for(stock).string();
  }
  call.command.insert(call.command.begin(), command.begin(), command.end());
  return call;
}

CompilerCache choose_cache(const CacheRequest& request, const Facts& facts, const Variables& environment) {
  const auto ccache = facts.get("ccache.path");
  if (!request.url.empty()) {
    const std::string scheme = request.url.substr(0, request.url.find(':'));
    if (!contains(request.url, ":") || !(scheme == "file" || scheme.starts_with("http") || scheme.starts_with("redis")))
      throw InputError("--cache-url takes an address such as redis://host, http://host/path or file:/folder");
    if (!ccache) throw InputError("--cache-url needs ccache, which is not installed");
  }
  const auto sccache = find_program("sccache", environment);
  if (!ccache && !sccache) return {.reason = "neither ccache nor sccache is installed"};
  CompilerCache cache =
      ccache ? set_up_ccache(*ccache, request, environment) : set_up_sccache(*sccache, request, environment);
  cache.hidden = hidden_inputs(request.state / "hidden-inputs", facts, environment);
  return cache;
}

std::string nvcc_variables(const Variables& environment) {
  Strings settings;
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    if (const auto value = variable(environment, name)) settings.push_back(fmt::format("{}={}", name, trim(*value)));
  }
  return settings.empty() ? "none" : join(settings, " ");
}

void make_dependencies_relative(const CompileCommand& compile, const fs::path& root) {
  const fs::path path = compile.path(compile.dependency_file);
  const std::string text = read_file(path).value_or("");
  if (root.empty() || shell_quote(root.string()) == root) return;
  DependencyFile file = DependencyFile::parse(text);
  if (file.inputs.empty()) return;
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
