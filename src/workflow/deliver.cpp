#include <fmt/core.h>

#include <cmath>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "supply/python/source_spec.hpp"
#include "supply/wheels/wheels.hpp"
#include "sys/environment.hpp"
#include "workflow/backends/cmake_outputs.hpp"
#include "workflow/build_context.hpp"

namespace torchmake {
namespace {

VerifyRequest verify_request_for(const BuildConfig& config) {
  // The user's own environment, since that is where the result has to work.
  VerifyRequest verify{.archs = config.archs,
                       .needs_gpu_code = config.compiles_cuda(),
                       .for_other_processor = !config.native_flags.empty(),
                       .environment = current_environment()};
  Strings python_path = split(variable(verify.environment, "PYTHONPATH").value_or(""), ":");
  std::erase_if(python_path,
                [&](const std::string& folder) { return real_path(folder) == config.project.workspace.source; });
  verify.environment["PYTHONPATH"] = join(python_path, ":");
  for (const auto& [name, value] : config.variables.exported()) {
    const bool is_feature =
        name.starts_with("USE_") && !name.starts_with("USE_SYSTEM_") && variable_kind(name) == VariableKind::cached;
    if (config.project.is_pytorch() && is_feature && parse_switch(value) == true) verify.features.push_back(name);
    if (is_feature && parse_switch(value) == false) verify.features_off.push_back(name);
  }
  return verify;
}

/// Throws OutOfTime if the deadline cuts it short, which says nothing about the package.
Verification verify_in_time(const BuildContext& build, VerifyRequest verify) {
  const auto& deadline = build.request.deadline;
  if (deadline)
    verify.limit =
        std::min(verify.limit, std::chrono::seconds(std::lround(std::max(*deadline - now_seconds(), 0.0)) + 1));
  Verification verification = verify_package(verify, build.config.facts);
  if (deadline && now_seconds() >= *deadline && !verification.findings.empty()) throw OutOfTime();
  return verification;
}

/// Records the tests, and returns whether they prove that the result works. Throws Stop if one failed that the user has
/// not waived.
bool judge(const BuildContext& build, Verification verification, const Strings& files) {
  check_against_nodes(verification, files, build.request.nodes, build.config.facts);
  build.outcome.tests = verification.tests;
  const bool is_proven = verification.proves_package();
  std::erase_if(verification.findings,
                [&](const Finding& finding) { return contains(build.request.waived, finding.id); });
  if (verification.findings.empty()) return is_proven;
  for (auto& finding : verification.findings) {
    if (build.config.project.is_package() && build.request.mode != Mode::wheel)
      finding.fixes.push_back({.text = "to install it in spite of this, add --waive " + finding.id});
  }
  throw Stop(verification.findings);
}

/// A CMake project makes no package, so its shared libraries are tested in place.
void deliver_linked_files(const BuildContext& build) {
  const Workspace& tree = build.config.tree();
  VerifyRequest verify = verify_request_for(build.config);
  build.outcome.package = verify.name = tree.source.filename();
  for (const auto& [file, is_shared_library] : linked_files(tree, load_record(tree).ninja)) {
    build.outcome.artifacts.push_back(file);
    if (is_shared_library) verify.libraries.push_back(file);
  }
  if (build.outcome.artifacts.empty()) throw Stop(known_finding("no-compiled-module", {{"package", verify.name}}));
  const Verification untried{.tests = {{"its programs and static libraries", TestState::not_tried,
                                        "torchmake does not know how they are used"}},
                             .is_incomplete = true};
  build.outcome.verified =
      judge(build, verify.libraries.empty() ? untried : verify_in_time(build, verify), build.outcome.artifacts);
}

/// Adds, after a yes, the dependencies that only the built wheel's metadata names.
void add_late_dependencies(const BuildContext& build, const fs::path& wheel) {
  const BuildRequest& request = build.request;
  // The folder of an extension is built without its dependencies. But torch is of little use without its own.
  if (!request.with_dependencies && (!build.config.project.is_pytorch() || request.mode == Mode::wheel)) return;
  const Pip pip(build.pending.python(), request.pip);
  const std::string package = canonical_name(build.outcome.package);
  Strings wanted = pip.declared_dependencies(wheel);
  // An index that cannot be reached must not cost hours of compiling. The tests that need the packages are not tried.
  const auto go_on = [&](const std::string& reason) {
    build.console.say("note", fmt::format("going on without {}: {}", join(wanted, ", "), reason));
  };
  try {
    const Dependencies dependencies = find_dependencies(pip, wanted, package, request.also_being_built);
    require_built_first(dependencies, package);
    if (dependencies.missing.empty()) return;
    const Installation packages = keeping_torch(build.python, dependencies);
    wanted = packages.requirements;
    require_consent(packages_missing(build.python, packages), build.console);
    add_agreed_packages(build.pending, packages, request.mode, build.console, build.supervisor);
  } catch (const Stop& stop) {
    if (request.with_dependencies || stop.findings.front().id == "installed-versions-would-change") throw;
    go_on(stop.findings.front().summary);
  } catch (const SystemError& error) {
    if (request.with_dependencies) throw;
    wanted = pip.unmet(wanted).unmet;
    go_on(error.what());
  }
}

/// Moves the wheel to where the user will look for it. That of --develop holds only a link to the tree.
fs::path collect_wheel(const BuildContext& build) {
  const Workspace& tree = build.config.tree();
  const auto wheels = glob(tree.state, "wheel/*.whl");
  if (wheels.empty()) throw SystemError("the build backend left no wheel");
  build.outcome.package = split(wheels.front().stem().string(), "-").front();
  const bool is_editable = build.request.mode == Mode::develop;
  const fs::path wheel = is_editable ? wheels.front() : keep_wheel(name_wheel(wheels.front(), build.config), tree.dist);
  build.outcome.artifacts.push_back(wheel);
  if (is_editable || holds_compiled_module(wheel)) return wheel;
  Strings switches = variables_read_by_script(tree.source);
  std::erase_if(switches, [&](const std::string& name) {
    return build.config.variables.value(name) || name == "CC" || name == "CXX";
  });
  throw Stop(
      known_finding("no-compiled-module", {{"package", build.outcome.package}, {"variables", join(switches, ", ")}}));
}

void deliver_package(const BuildContext& build) {
  const BuildRequest& request = build.request;
  const BuildConfig& config = build.config;
  const fs::path wheel = collect_wheel(build);
  const std::string& package = build.outcome.package;
  // Only a build script knows for certain what its package is called.
  if (canonical_name(package) == "torch" && !config.project.is_pytorch() && config.project.name() != "torch")
    require_consent_to_replace_torch(request, build.python, build.console);
  add_late_dependencies(build, wheel);
  build.pending.add_wheel(wheel, provenance_for(request, config));

  VerifyRequest verify = verify_request_for(config);
  verify.name = package;
  verify.environment["PATH"] = build.pending.with_packages(verify.environment)["PATH"];
  verify.preview = build.pending.preview_command(/*for_elsewhere=*/request.mode == Mode::wheel);
  verify.homes = {build.pending.wheel_folder()};
  if (request.mode == Mode::develop) verify.homes.push_back(config.tree().source);
  const Verification verification = verify_in_time(build, verify);
  const bool is_verified = judge(build, verification, verification.files);
  if (request.mode != Mode::wheel) {
    commit_and_report(build.pending, package, build.console, build.supervisor);
    build.outcome.installed = true;
    // CMake's files name the programs and headers that they were made with, wherever those were.
    if (!config.project.has_cmake_tree()) build.pending.remove_scratch_environments();
  }
  build.outcome.verified = is_verified;
}

}  // namespace

void deliver_and_verify(const BuildContext& build) {
  build.console.status("verifying");
  if (build.config.project.is_package()) return deliver_package(build);
  deliver_linked_files(build);
}

}  // namespace torchmake
