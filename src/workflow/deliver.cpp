#include <archive_entry.h>
#include <fmt/core.h>

#include <cmath>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/report/text.hpp"
#include "host/checkout/checkout.hpp"
#include "supply/python/dependencies.hpp"
#include "supply/python/installed.hpp"
#include "supply/python/source_spec.hpp"
#include "supply/wheels/wheels.hpp"
#include "sys/environment.hpp"
#include "sys/input.hpp"
#include "workflow/build_context.hpp"
#include "workflow/verify/verify.hpp"

namespace torchmake {
namespace {

/// A CMake project makes no package, so the files that it links are tested in place. False if they are all programs.
bool collect_linked_files(const BuildContext& build, VerifyRequest& verify) {
  const Project& project = build.config.project;
  build.outcome.package = verify.name = project.workspace.staged.filename();
  walk_project(project.workspace.staged, [&](const std::string& path) {
    const fs::path file = project.workspace.staged / path;
    const bool is_library = path.ends_with(".so");
    if (contains(path, "/CMakeFiles/") || contains(path, "/_deps/") || !(is_library || path.starts_with("build/")))
      return;
    if (!is_library && (!is_executable(file) || file.has_extension())) return;
    build.outcome.artifacts.push_back(file);
    if (is_library) verify.libraries.push_back(file);
  });
  if (build.outcome.artifacts.empty()) throw Stop(known_finding("no-compiled-module", {{"package", verify.name}}));
  return !verify.libraries.empty();
}

/// Notes where the installed package came from, for `build --stale`.
void record_source(const BuildContext& build, const fs::path& wheel) {
  const BuildConfig& config = build.config;
  const BuildRequest& request = build.request;
  const Provenance provenance{.origin = without_credentials(request.origin),
                              .develop = request.mode == Mode::develop,
                              .archs = arch_list(config.archs),
                              .torch = config.facts.text("torch.version")};
  for (const auto& package : installed_packages(build.python, build.outcome.package)) {
    // An older package is another copy that hides the new one. Verification reports that.
    if (placed_at(package.metadata) >= changed_at(wheel)) record_provenance(package, provenance);
  }
}

/// Installs, after a yes, the dependencies that only the built wheel's metadata names.
void install_late_dependencies(const BuildContext& build, const fs::path& wheel) {
  if (!build.request.with_dependencies) return;
  const Pip pip(build.python.python(), build.request.pip);
  const std::string package = build.config.project.name();
  const Dependencies dependencies =
      find_dependencies(pip, pip.declared_dependencies(wheel), package, build.request.also_being_built);
  require_built_first(dependencies.missing, package);
  if (!dependencies.missing.empty())
    install_with_consent(build.python, keeping_torch(build.python, dependencies), build.console, build.supervisor);
}

/// Keeps the wheel, and installs it or unpacks it into `scratch`.
void deliver_package(const BuildContext& build, VerifyRequest& verify, const fs::path& scratch) {
  const Project& project = build.config.project;
  const Mode mode = build.request.mode;
  const auto wheels = glob(project.workspace.state, "wheel/*.whl");
  // setuptools before 64 installs in place by itself, and makes no wheel.
  const auto made = wheels.empty() ? glob(project.workspace.staged, "{,*/}*.egg-info") : wheels;
  if (made.empty() || (wheels.empty() && mode != Mode::develop)) throw SystemError("the build backend left no wheel");
  build.outcome.package = verify.name = split(made.front().stem().string(), "-").front();
  build.outcome.installed = wheels.empty();
  if (mode == Mode::develop) verify.homes = {project.workspace.staged, build.config.facts.text("python.site")};
  if (wheels.empty()) return;

  const fs::path wheel = mode == Mode::develop
                             ? wheels.front()
                             : keep_wheel(name_wheel(wheels.front(), build.config), project.workspace.dist);
  build.outcome.artifacts.push_back(wheel);
  if (mode != Mode::develop && !holds_compiled_module(wheel))
    throw Stop(known_finding("no-compiled-module", {{"package", verify.name}}));
  install_late_dependencies(build, wheel);
  if (mode == Mode::wheel) {
    unpack_archive(wheel, scratch);
    verify.unpacked_wheel = scratch;
    verify.homes = {scratch};
    return;
  }
  build.python.install_wheel(wheel, build.supervisor);
  build.outcome.installed = true;
  record_source(build, wheel);
}

VerifyRequest verify_request_for(const BuildConfig& config) {
  // The user's own environment, since that is where the result has to work.
  VerifyRequest verify{.archs = config.archs,
                       .needs_gpu_code = config.compiles_cuda(),
                       .for_other_processor = !config.native_flags.empty(),
                       .environment = current_environment()};
  Strings python_path = split(variable(verify.environment, "PYTHONPATH").value_or(""), ":");
  std::erase_if(python_path,
                [&](const std::string& folder) { return real_path(folder) == config.project.workspace.staged; });
  verify.environment["PYTHONPATH"] = join(python_path, ":");
  for (const auto& [name, value] : config.variables.exported()) {
    const bool is_feature =
        name.starts_with("USE_") && !name.starts_with("USE_SYSTEM_") && variable_kind(name) == VariableKind::cached;
    if (config.project.is_pytorch() && is_feature && parse_switch(value) == true) verify.features.push_back(name);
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

}  // namespace

void deliver_and_verify(const BuildContext& build) {
  const fs::path scratch = build.config.tree().state / "unpacked";
  fs::remove_all(scratch);
  fs::create_directory(scratch);
  VerifyRequest verify = verify_request_for(build.config);
  BuildOutcome& outcome = build.outcome;
  const bool is_package = build.config.project.is_package();
  if (is_package) deliver_package(build, verify, scratch);
  const bool can_be_tried = is_package || collect_linked_files(build, verify);
  build.console.status("verifying");
  Verification verification = can_be_tried ? verify_in_time(build, verify)
                                           : Verification{{{"its programs", TestState::not_tried,
                                                            "torchmake does not know what running them would do"}}};
  check_against_nodes(verification, is_package ? verification.files : outcome.artifacts, build.request.nodes,
                      build.config.facts);
  fs::remove_all(scratch);
  outcome.tests = verification.tests;
  if (!verification.findings.empty()) throw Stop(verification.findings);
  outcome.verified = can_be_tried;
}

}  // namespace torchmake
