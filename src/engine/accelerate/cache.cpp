#include "engine/accelerate/cache.hpp"

#include <fmt/core.h>

#include "core/knowledge/name_set.hpp"
#include "core/model/error.hpp"
#include "core/model/words.hpp"
#include "engine/shim/shim.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

constexpr const char* k_seal_variable = "TORCHMAKE_SEAL";
/// The seal is a rule without inputs, like those that -MP writes, so ccache skips it.
constexpr std::string_view k_seal_start = "torchmake-seal-";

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
  cache.calls_back = is_default("prefix_command");
  if (cache.calls_back) cache.environment["CCACHE_PREFIX"] = k_miss_stub;
  cache.may_use_depend_mode = cache.calls_back && (is_default("depend_mode") || is("depend_mode", "true")) &&
                              !is("direct_mode", "false") && !is("run_second_cpp", "false");
  if (cache.may_use_depend_mode && !request.root.empty() && is_default("base_dir")) {
    cache.sharing["CCACHE_BASEDIR"] = request.root;
    if (is_default("hash_dir") && !request.develop) cache.sharing["CCACHE_NOHASHDIR"] = "1";
    cache.reason += request.develop ? "; __FILE__ is relative, so that checkouts share hits"
                                    : "; __FILE__ and debug paths are relative, so that checkouts share hits";
  }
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

CompilerCache set_up_sccache(const std::string& sccache, const Variables& environment) {
  // sccache's server runs the compilers. If the server is not a daemon, it and its compilers end with the build.
  CompilerCache cache{.kind = CompilerCache::Kind::sccache,
                      .command = {sccache},
                      .environment = {{"SCCACHE_NO_DAEMON", "1"}},
                      .reason = "it is installed"};
  if (const auto files = variable(environment, "SCCACHE_EXTRAFILES")) cache.environment["SCCACHE_EXTRAFILES"] = *files;
  // Like ccache's direct mode, sccache's misses a new header that hides another.
  if (!variable(environment, "SCCACHE_DIRECT")) cache.environment["SCCACHE_DIRECT"] = "false";
  // From version 0.9, sccache caches each program that nvcc runs.
  const auto version = Version::parse(first_match(capture({{sccache, "--version"}, environment}).out, R"((\d\S+))"));
  cache.sees_nvcc_passes = version >= Version::parse("0.9");
  return cache;
}

HiddenInputs hidden_inputs(const fs::path& folder, const Facts& facts) {
  const auto tool = [&](const std::string& role) {
    return facts.text(role + ".id") + "\n" + facts.text(role + ".version");
  };
  HiddenInputs hidden{folder, tool("cxx") + "\n" + tool("cc"), facts.text("cuda.version") + "\n" + tool("nvcc.host")};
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
  return compile.lists_system_headers && !compile.dependency_file.empty() && !has_own_pch &&
         !contains(lower_case(read_file(compile.path(compile.source)).value_or("")), "incbin");
}

bool hides_paths(const Strings& command) {
  static const NameSet k_flags("data/build/inputs.toml", "flags_that_hide_paths");
  return std::ranges::any_of(command, [](const std::string& word) { return k_flags.contains(word); });
}

/// In depend mode, ccache hashes relative paths but gives the compiler the original ones, which end up in __FILE__.
void make_paths_relative(CompileCommand& compile, const fs::path& root) {
  if (!is_below(compile.folder / "", {root})) return;
  const auto relative = [&](const std::string& path) {
    const fs::path plain = path.starts_with('/') ? plain_path(path) : fs::path();
    return is_below(plain / "", {root}) ? plain.lexically_relative(compile.folder).string() : path;
  };
  compile.source = relative(compile.source);
  for (auto& header : compile.forced_headers) header = relative(header);
  for (std::size_t i = 0; i < compile.flags.size(); ++i) {
    std::string& flag = compile.flags[i];
    for (const std::string option : {"-I", "-isystem", "-isystem=", "-iquote", "-idirafter"}) {
      if (i > 0 && compile.flags[i - 1] == option) flag = relative(flag);
      if (flag.starts_with(option + "/")) flag = option + relative(flag.substr(option.size()));
    }
  }
}

std::string seal_line(const Fingerprint& print, const std::string& place) {
  return fmt::format("{}{}:\n", k_seal_start, text_hash(fmt::format("{} {}", print.alternatives, place)));
}

std::string place_of(const CompileInputs& inputs, const fs::path& root) {
  return root.string() + "\n" + inputs.call.folder.string();
}

}  // namespace

fs::path HiddenInputs::file_for(const Command& stock) const {
  const Strings& command = stock.arguments;
  std::string text = compilers + "\n" + compiler_variables(stock.environment.value());
  if (calls_nvcc(command)) text += "\n" + nvcc;
  if (names_this_machine(command)) text += "\n" + machine;
  if (hides_paths(command)) text += "\n" + stock.folder.string();
  fs::path file = folder / text_hash(text);
  write_file(file, text);
  return file;
}

bool CompilerCache::can_cache(const Strings& stock, const std::optional<CompileCommand>& compile) const {
  if (command.empty() || stock.size() < 2 || !contains(stock, "-c")) return false;
  // In `env NAME=1 gcc …`, a cache would take the first word for the compiler.
  const bool is_wrapped =
      !stock[1].starts_with('-') && !stock[1].starts_with('@') && !(compile && compile->source == stock[1]);
  if (is_wrapped && kind != Kind::custom) return false;
  return kind == Kind::custom || !calls_nvcc(stock) || sees_nvcc_passes ||
         (may_use_depend_mode && compile && lists_every_input(*compile));
}

CachedCall CompilerCache::call_for(const Command& stock, const std::optional<CompileCommand>& compile) const {
  CachedCall call{stock.arguments, environment};
  if (kind == Kind::ccache && compile) {
    // Rewrite torch's nvcc flags and CMake's precompiled header into forms that ccache understands.
    CompileCommand direct = *compile;
    const fs::path source = direct.path(direct.source);
    if (const fs::path forwarded = forwarded_source(source); forwarded != source) direct.source = forwarded;
    const bool is_supported_compiler = direct.language != Language::cuda || calls_nvcc(stock.arguments);
    call.is_sealed = may_use_depend_mode && is_supported_compiler && lists_every_input(direct);
    if (call.is_sealed && !sharing.empty() && !hides_paths(stock.arguments)) {
      call.variables.insert(sharing.begin(), sharing.end());
      make_paths_relative(direct, sharing.at("CCACHE_BASEDIR"));
    }
    call.command = direct.words();
  }
  if (call.is_sealed) {
    call.variables["CCACHE_DEPEND"] = call.variables[k_seal_variable] = "1";
  } else if (kind == Kind::ccache) {
    call.variables["CCACHE_NODIRECT"] = call.variables["CCACHE_NODEPEND"] = "1";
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
  CompilerCache cache = ccache ? set_up_ccache(*ccache, request, environment) : set_up_sccache(*sccache, environment);
  cache.hidden = hidden_inputs(request.state / "hidden-inputs", facts);
  return cache;
}

std::string nvcc_variables(const Variables& environment) {
  Strings settings;
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"}) {
    if (const auto value = variable(environment, name)) settings.push_back(fmt::format("{}={}", name, trim(*value)));
  }
  return settings.empty() ? "none" : join(settings, " ");
}

bool wants_seal(const Command& miss) { return variable(miss.environment.value(), k_seal_variable).has_value(); }

Strings relative_debug_flags(const Command& miss, const fs::path& root) {
  const bool has_debug_information = std::ranges::any_of(
      miss.arguments, [](const std::string& word) { return word.starts_with("-g") && word != "-g0"; });
  if (!wants_seal(miss) || !variable(miss.environment.value(), "CCACHE_NOHASHDIR") || root.empty() ||
      !has_debug_information || calls_nvcc(miss.arguments) || contains(miss.folder.string(), "="))
    return {};
  // Of the maps that fit a path, the compiler uses the last.
  return {fmt::format("-fdebug-prefix-map={}={}", root.string(), root.lexically_relative(miss.folder).string()),
          fmt::format("-fdebug-prefix-map={}=.", miss.folder.string())};
}

void seal_dependencies(const CompileInputs& inputs, const Fingerprint& print, const fs::path& root) {
  DependencyFile file = DependencyFile::parse(read_file(inputs.dependency_file).value_or(""));
  if (file.inputs.empty()) return;
  const std::string start = root / "";
  for (auto& input : file.inputs) {
    if (!root.empty() && input.starts_with(start)) input = fs::path(input).lexically_relative(inputs.call.folder);
  }
  const std::string object = read_file(inputs.object).value_or("");
  const bool names_place =
      contains(object, inputs.call.folder.string()) || (!root.empty() && contains(object, root.string()));
  write_file(inputs.dependency_file, file.text() + seal_line(print, names_place ? place_of(inputs, root) : ""));
}

bool has_right_seal(const CompileInputs& inputs, const Fingerprint& print, const fs::path& root) {
  const std::string text = read_file(inputs.dependency_file).value_or("");
  return print.is_complete &&
         (contains(text, seal_line(print, "")) || contains(text, seal_line(print, place_of(inputs, root))));
}

void remove_seal(const CompileInputs& inputs) {
  const std::string text = read_file(inputs.dependency_file).value_or("");
  if (const auto at = text.rfind(k_seal_start); at != std::string::npos)
    write_file(inputs.dependency_file, std::string_view(text).substr(0, at));
}

long long cache_cleanups(const CompilerCache& cache) {
  if (!cache.calls_back) return 0;
  const Strings words = split(capture({{cache.command.front(), "--print-stats"}}).out, "\t\n");
  const auto name = std::ranges::find(words, "cleanups_performed");
  return std::distance(name, words.end()) > 1 ? parse_integer(name[1]).value_or(0) : 0;
}

}  // namespace torchmake
