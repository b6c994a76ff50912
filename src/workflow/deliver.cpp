#include "workflow/deliver.hpp"

#include <archive_entry.h>
#include <fmt/core.h>

#include <cmath>

#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "core/report/text.hpp"
#include "host/checkout/checkout.hpp"
#include "supply/python/installed.hpp"
#include "supply/python/source_spec.hpp"
#include "sys/environment.hpp"
#include "sys/input.hpp"
#include "workflow/dependencies.hpp"
#include "workflow/verify/verify.hpp"
#include "workflow/wheel_name.hpp"

namespace torchmake {
namespace {

/// A CMake project makes no package: what it links is tried where it lies. False if that is programs alone.
bool collect_linked_files(const BuildContext& build, VerifyRequest& verify) {
  const Project& project = build.setup.project;
  build.outcome.package = verify.name = project.root.filename();
  walk_project(project.root, [&](const std::string& path) {
    const fs::path file = project.root / path;
    const bool is_library = path.ends_with(".so");
    if (contains(path, "/CMakeFiles/") || contains(path, "/_deps/") || !(is_library || path.starts_with("build/")))
      return;
    if (!is_library && (!is_executable(file) || file.has_extension())) return;
    build.outcome.artifacts.push_back(file);
    if (is_library) verify.libraries.push_back(file);
  });
  if (build.outcome.artifacts.empty()) throw Stop(no_compiled_module(verify.name));
  return !verify.libraries.empty();
}

/// For `build --stale`.
void record_source(const BuildContext& build, const fs::path& wheel) {
  const Setup& setup = build.setup;
  const BuildRequest& request = build.request;
  const Provenance provenance{.origin = without_credentials(request.origin),
                              .develop = request.mode == Mode::develop,
                              .archs = arch_list(setup.choices.archs),
                              .torch = setup.facts.text("torch.version")};
  for (const auto& package : installed_packages(setup.facts, setup.environment, build.outcome.package)) {
    // An older one is another copy, which hides the new one. Verification reports that.
    if (placed_at(package.metadata) >= changed_at(wheel)) record_provenance(package, provenance);
  }
}

/// pip leaves half of a new package on a disk that fills up. It removes an old one last, so that frees nothing.
void require_room(const Setup& setup, const fs::path& wheel) {
  constexpr std::uintmax_t k_block = 4096;
  const std::string site = setup.facts.text("python.site");
  std::uintmax_t needed = 0;
  Input archive(wheel);
  while (archive_entry* entry = archive.next_entry())
    needed += (static_cast<std::uintmax_t>(archive_entry_size(entry)) / k_block + 1) * k_block;
  if (std::error_code unknown; !is_writable(site) || fs::space(site, unknown).available >= needed) return;
  Finding finding = make_finding(builtin_problem("disk-full"), setup.facts, Confidence::certain);
  finding.detail = fmt::format("Installing takes {} MiB in {}. Nothing there was changed.", (needed >> 20U) + 1, site);
  finding.fixes = {{.text = "free space there, then build again: nothing is compiled twice"}};
  throw Stop(finding);
}

void install_wheel(const BuildContext& build, const PackageNeeds& needs, fs::path wheel) {
  require_room(build.setup, wheel);
  // pip ends a path at ";" and cannot take one that is not UTF-8, and uv ends one at "#".
  std::optional<TemporaryFolder> plain;
  if (const std::string path = wheel; printable(path) != path || path.find_first_of(";#") != std::string::npos) {
    wheel = plain.emplace().path() / wheel.filename();
    fs::create_symlink(path, wheel);
  }
  build.run({.activity = "installing",
             .command = install_wheel_command(needs, wheel, build.setup.environment),
             .must_finish = true});
}

/// Keeps the wheel, and installs it or unpacks it into `scratch`.
void deliver_package(const BuildContext& build, const PackageNeeds& needs, VerifyRequest& verify,
                     const fs::path& scratch) {
  const Project& project = build.setup.project;
  const Mode mode = build.request.mode;
  const auto wheels = glob(project.state(), "wheel/*.whl");
  // setuptools before 64 installs in place by itself, and makes no wheel.
  const auto made = wheels.empty() ? glob(project.root, "{,*/}*.egg-info") : wheels;
  if (made.empty() || (wheels.empty() && mode != Mode::develop)) throw SystemError("the build backend left no wheel");
  build.outcome.package = verify.name = split(made.front().stem().string(), "-").front();
  build.outcome.installed = wheels.empty();
  if (mode == Mode::develop) verify.homes = {project.root, build.setup.facts.text("python.site")};
  if (wheels.empty()) return;

  const fs::path folder = project.from_archive && mode == Mode::wheel ? fs::current_path() : project.root;
  const fs::path wheel =
      mode == Mode::develop ? wheels.front() : keep_wheel(name_wheel(wheels.front(), build.setup), folder / "dist");
  build.outcome.artifacts.push_back(wheel);
  if (mode != Mode::develop && !holds_compiled_module(wheel)) throw Stop(no_compiled_module(verify.name));
  supply_dependencies(build, needs, wheel);
  if (mode == Mode::wheel) {
    unpack_archive(wheel, scratch);
    verify.unpacked_wheel = scratch;
    verify.homes = {scratch};
    return;
  }
  install_wheel(build, needs, wheel);
  build.outcome.installed = true;
  record_source(build, wheel);
}

VerifyRequest verification_wanted(const Setup& setup) {
  // The user's own environment, since that is where the result has to work.
  VerifyRequest verify{.archs = setup.choices.archs,
                       .needs_gpu_code = setup.choices.cuda && setup.project.has_cuda_sources(),
                       .for_other_processor = !setup.choices.native_flags.empty(),
                       .environment = current_environment()};
  Strings python_path = split(variable(verify.environment, "PYTHONPATH").value_or(""), ":");
  std::erase_if(python_path, [&](const std::string& folder) { return real_path(folder) == setup.project.root; });
  verify.environment["PYTHONPATH"] = join(python_path, ":");
  for (const auto& [name, value] : setup.variables) {
    const bool is_feature =
        name.starts_with("USE_") && !name.starts_with("USE_SYSTEM_") && variable_kind(name) == VariableKind::cached;
    if (setup.project.is_pytorch() && is_feature && parse_switch(value) == true) verify.features.push_back(name);
  }
  return verify;
}

/// Throws OutOfTime if the deadline cuts it short, which says nothing about the package.
Verification verify_in_time(const BuildContext& build, VerifyRequest verify) {
  const auto& deadline = build.request.deadline;
  if (deadline)
    verify.limit =
        std::min(verify.limit, std::chrono::seconds(std::lround(std::max(*deadline - now_seconds(), 0.0)) + 1));
  Verification verification = verify_package(verify, build.setup.facts);
  if (deadline && now_seconds() >= *deadline && !verification.findings.empty()) throw OutOfTime();
  return verification;
}

}  // namespace

void deliver_and_verify(const BuildContext& build, const PackageNeeds& needs) {
  const fs::path scratch = build.setup.project.state() / "unpacked";
  fs::remove_all(scratch);
  fs::create_directory(scratch);
  VerifyRequest verify = verification_wanted(build.setup);
  BuildOutcome& outcome = build.outcome;
  const bool is_package = build.setup.project.driver != Driver::cmake;
  if (is_package) deliver_package(build, needs, verify, scratch);
  const bool can_be_tried = is_package || collect_linked_files(build, verify);
  build.console.status("verifying");
  Verification verification =
      can_be_tried ? verify_in_time(build, verify)
                   : Verification{{{"its programs", TestState::not_tried, "what they do when run is not known"}}};
  prove_for_nodes(verification, is_package ? verification.files : outcome.artifacts, build.request.nodes,
                  build.setup.facts);
  fs::remove_all(scratch);
  outcome.tests = verification.tests;
  if (!verification.findings.empty()) throw Stop(verification.findings);
  outcome.verified = can_be_tried;
}

}  // namespace torchmake
