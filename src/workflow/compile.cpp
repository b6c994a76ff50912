#include "workflow/compile.hpp"

#include <fmt/core.h>

#include "core/explain/explainer.hpp"
#include "core/model/error.hpp"
#include "sys/environment.hpp"
#include "sys/input.hpp"
#include "workflow/amend.hpp"
#include "workflow/backends/backend.hpp"
#include "workflow/backends/cmake_tree.hpp"
#include "workflow/backends/shim_server.hpp"
#include "workflow/configure/nodes.hpp"
#include "workflow/project/outputs.hpp"

namespace torchmake {
namespace {

Findings explain_failure(const fs::path& log, const Facts& facts, const std::string& activity, int status) {
  // On a full disk, tools trip over each other's truncated files, and their messages mislead.
  constexpr std::uintmax_t k_least_free_bytes = std::uintmax_t{1} << 20U;
  if (std::error_code unknown; fs::space(log, unknown).available < k_least_free_bytes) {
    return {make_finding(builtin_problem("disk-full"), facts, Confidence::likely)};
  }
  Explainer explainer(builtin_problems(), facts);
  Input input(log);
  input.next_file();
  explainer.begin(log);
  for (auto chunk = input.next_chunk(); !chunk.empty(); chunk = input.next_chunk()) explainer.feed(chunk);
  Findings findings = explainer.finish().findings;
  // This log is whole, so advice on capturing one would mislead.
  std::erase_if(findings, [](const Finding& finding) { return finding.family == "incomplete-log"; });
  if (has_error(findings)) return findings;
  const bool was_killed = status == 137;
  findings.insert(
      findings.begin(),
      {.id = "build-failed",
       .family = was_killed ? "resources" : "unknown",
       .confidence = was_killed ? Confidence::guess : Confidence::certain,
       .summary = was_killed ? fmt::format("the command was killed while {}, perhaps for lack of memory", activity)
                             : fmt::format("{} ended with status {}, and the cause is not known", activity, status),
       .fixes = {{.text = "read the end of the log", .run = {shell_join({"tail", "-n", "50", log})}}}});
  if (was_killed) {
    const auto fixes = make_finding(builtin_problem("out-of-memory"), facts, Confidence::guess).fixes;
    findings.front().fixes.insert(findings.front().fixes.begin(), fixes.begin(), fixes.end());
  }
  return findings;
}

/// What a repair set is no wish of the user's, and is remembered apart.
Variables users_options(const BuildRequest& request, const Setup& setup) {
  Variables options = values_to_remember(setup.options);
  for (const auto& [name, own] : setup.repairs.replaced) {
    options.erase(name);
    const bool is_setting = option_value(request.settings, name) == own;
    if (!own.empty() && !is_setting && variable_kind(name) != VariableKind::none) options[name] = own;
  }
  return options;
}

/// Ninja misses a new compiler under the old name, and headers that kept their dates or count as the system's.
void drop_stale_objects(const BuildContext& build, Record& record) {
  const Setup& setup = build.setup;
  if (native_has_changed(setup)) {
    build.note_change("compiling everything again, because -march=native means another processor now");
    remove_objects(setup.project.root);
  }
  Strings keys = {"cxx.id", "cxx.version"};
  if (!setup.choices.toolkit.empty()) keys.emplace_back("cuda.version");
  if (!setup.project.is_pytorch()) append(keys, {"torch.version", "torch.cuda", "torch.abi"});
  Variables after;
  for (const auto& key : keys) {
    if (const auto value = setup.facts.get(key)) after[key] = *value;
  }
  if (!setup.choices.toolkit.empty()) after["nvcc's variables"] = nvcc_variables(setup.environment);
  Variables before;
  for (const auto& [key, value] : after) {
    before[key] = variable(record.makers, key).value_or(value);
    record.makers[key] = value;
  }
  // Unlike a version that was never noted, no amendment is a value.
  constexpr const char* k_amendments = "the launcher's flags";
  before[k_amendments] = record.makers[k_amendments];
  after[k_amendments] = record.makers[k_amendments] = join(object_altering_amendments(setup.repairs), " ");
  if (before == after) return;
  build.note_change(fmt::format("compiling everything again, because {}", join(differences(before, after), ", and ")));
  remove_objects(setup.project.root);
}

void reconfigure(const BuildContext& build, const Stubs& stubs, const Variables& cache, const Variables& launchers,
                 Record& record) {
  const Project& project = build.setup.project;
  Reconfiguration needed = needed_reconfiguration(build.setup, record, cache, stubs.make_program);
  needed.defines.insert(launchers.begin(), launchers.end());
  if (!launchers.empty()) needed.reasons.emplace_back("amended compiles need the launcher");
  if (const std::string& reason = build.setup.repairs.stale_configuration; !reason.empty() && !cache.empty()) {
    needed = {.reasons = {reason}, .fresh = true};
  }
  if (!needed.reasons.empty())
    build.note_change(fmt::format("configuring again, because {}", join(needed.reasons, ", and ")));
  if (needed.fresh) {
    // It may hold settings that were made by hand.
    const fs::path kept = project.state() / "CMakeCache.previous.txt";
    fs::rename(project.build() / "CMakeCache.txt", kept);
    build.console.say("", fmt::format("the earlier cache is kept as {}", kept.string()));
  }
  if (needed.fresh || cache.empty()) record.configured.reset();
  save_record(project.root, record);
  if (needed.fresh || needed.defines.empty()) return;

  const std::string cmake = variable(cache, "CMAKE_COMMAND").value_or("");
  Strings command = {is_executable(cmake) ? cmake : "cmake"};
  for (const auto& [name, value] : needed.defines) command.push_back(fmt::format("-D{}={}", name, value));
  command.emplace_back(".");
  build.run({.activity = "configuring", .command = {command, stubs.environment, project.build()}});
}

}  // namespace

void BuildContext::run(Stage stage) const {
  const std::string activity = stage.activity;
  if (const int status = supervisor.run(std::move(stage)); status != 0) {
    Facts facts = setup.facts;
    const auto jobs = parse_integer(variable(setup.variables, "MAX_JOBS").value_or("")).value_or(1);
    facts.set("build.fewer_jobs", std::to_string(std::max(jobs / 2, 1LL)), "half of this build's");
    throw Stop(explain_failure(outcome.log, facts, activity, status));
  }
}

void BuildContext::note_change(const std::string& change) const {
  console.say("change", change);
  outcome.changes.push_back(change);
}

void compile_project(const BuildContext& build, Record record) {
  const Setup& setup = build.setup;
  const Project& project = setup.project;
  const Variables cache = read_cmake_cache(project);
  const Variables launchers = setup.repairs.amendments.empty() ? Variables{} : launcher_entries(project, cache);
  Variables next_cache = launchers;
  next_cache.insert(cache.begin(), cache.end());
  const Stubs stubs = write_stubs(setup, next_cache, record);
  record.options = users_options(build.request, setup);
  record.repairs = setup.repairs.made;
  drop_stale_objects(build, record);
  reconfigure(build, stubs, cache, launchers, record);

  write_file(project.state() / "backend.py", embedded_text("src/workflow/backends/backend.py"));
  for (const char* leftover : {"wheel", "sources.txt"}) fs::remove_all(project.state() / leftover);
  fs::create_directory(project.state() / "wheel");
  ShimServer shims(setup, stubs, build.console, [&] {
    record.configured = configuration_settings(setup);
    save_record(project.root, record);
  });
  const auto on_shim = [&](const ShimRequest& request) { return shims.answer(request); };
  const auto keep_timeline = [&] {
    build.outcome.timeline = shims.launcher().timeline();
    build.outcome.compiles += build.outcome.timeline.compiles;
  };
  try {
    for (const auto& command : entry_commands(setup, build.request.mode, stubs.environment)) {
      build.run({.activity = "building",
                 .command = {command, stubs.environment, project.root},
                 .on_shim = on_shim,
                 .launcher = &shims.launcher()});
    }
  } catch (const Stop& stop) {
    keep_timeline();
    // A project that always compiles CUDA fails in torch's search for a GPU, with an IndexError.
    const bool lacks_arch =
        !setup.choices.cuda && declares_cuda_sources(project) == true && stop.findings.front().family == "gpu-arch";
    if (lacks_arch) throw Stop(architecture_needed("this project always compiles some"));
    throw;
  } catch (...) {
    keep_timeline();
    throw;
  }
  keep_timeline();
  const Strings summary = build.outcome.timeline.summary();
  for (const auto& line : summary) build.console.say("time", line);
  if (!summary.empty()) build.console.say("trace", (project.state() / "trace.json").string());
}

}  // namespace torchmake
