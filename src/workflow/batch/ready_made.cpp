#include "workflow/batch/ready_made.hpp"

#include <fmt/core.h>

#include "core/check/binary.hpp"
#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "host/binary/binary.hpp"
#include "sys/environment.hpp"
#include "sys/files.hpp"
#include "sys/input.hpp"
#include "sys/lock.hpp"
#include "sys/terminal.hpp"
#include "workflow/batch/worklist.hpp"
#include "workflow/dependencies.hpp"
#include "workflow/verify/verify.hpp"

namespace torchmake {
namespace {

/// The installer of the Python that the facts name. Throws Stop if nothing may be installed there.
Strings installer_for(const Facts& machine) {
  const Setup setup{.facts = machine, .environment = current_environment()};
  const PackageNeeds needs = package_needs(setup, {});
  require_installable(setup, needs);
  return needs.installer;
}

/// Like a build's own, this installation outlives Ctrl-C. Throws Stop if it fails.
void run_installer(const Command& command, Console& console) {
  const fs::path folder = cache_folder() / "installs";
  const fs::path log = folder / "install.log";
  fs::create_directories(folder);
  const FileLock lock(folder / "lock");
  Supervisor supervisor(console, log, lock.descriptor(), std::nullopt);
  if (supervisor.run({.activity = "installing", .command = command, .must_finish = true}) == 0) return;
  Finding finding{.id = "installer-failed",
                  .family = "python-env",
                  .summary = "the packages could not be installed with torch held in place",
                  .fixes = {{.text = "read why", .run = {shell_join({"tail", "-n", "30", log})}}}};
  const Strings lines = split(read_file(log).value_or(""), "\n");
  const auto reason = std::ranges::find_if(lines, [](const std::string& line) { return line.starts_with("ERROR: "); });
  if (reason != lines.end()) finding.detail = without_credentials(*reason);
  throw Stop(finding);
}

/// pip's arguments for the recipe's wheel. Empty where its address needs something that this torch does not have.
Strings wheel_address(const Recipe& recipe, const std::string& version, const Facts& machine) {
  const Facts facts = recipe_facts(machine, version);
  if (!recipe.wheels || version.empty() || !facts.has("torch.tag")) return {};
  const std::string requirement = fmt::format("{}=={}", recipe.name, version);
  const auto address = fill_in(recipe.wheels->url + recipe.wheels->index + recipe.wheels->links, facts);
  if (!address) return {};
  if (!recipe.wheels->url.empty()) return {*address};
  if (!recipe.wheels->index.empty()) return {requirement, "--index-url", *address};
  if (!recipe.wheels->links.empty()) return {requirement, "--no-index", "--find-links", *address};
  return {requirement};
}

/// Throws SystemError, with the reason, unless what `inspect` reads in the wheel serves the GPUs.
void require_gpu_code(const fs::path& wheel, const Archs& gpus) {
  const Binary binary = read_binary(wheel);
  for (const auto& gpu : gpus) {
    const GpuVerdict verdict = judge_binary(binary, {gpu.major, gpu.minor});
    if (verdict.runs == Runs::never || verdict.runs == Runs::without_gpu_code)
      throw SystemError(fmt::format("it has no code for {}", gpu.text()));
  }
}

/// Throws SystemError if it does not work with this torch, or on the nodes.
std::vector<TestResult> try_wheel(const BuildRequest& request, const fs::path& wheel, const std::string& name,
                                  const Facts& machine) {
  const TemporaryFolder unpacked(wheel.parent_path());
  unpack_archive(wheel, unpacked.path());
  Verification verification = verify_package({.name = name,
                                              .unpacked_wheel = unpacked.path(),
                                              .homes = {unpacked.path()},
                                              .archs = wanted_gpus(request, machine),
                                              .environment = current_environment()},
                                             machine);
  prove_for_nodes(verification, verification.files, request.nodes, machine);
  if (has_error(verification.findings)) throw SystemError(verification.findings.front().summary);
  return verification.tests;
}

BuildOutcome take_wheel(const BuildRequest& request, const std::string& name, const Strings& address,
                        const Facts& machine, Console& console) {
  const double start = now_seconds();
  const Strings installer = installer_for(machine);
  const Pip pip(machine.text("python.path"), request.pip);
  const fs::path folder = cache_folder() / "wheels";
  fs::create_directories(folder);
  const TemporaryFolder download(folder);
  const fs::path wheel = pip.download_wheel(address, download.path());
  require_gpu_code(wheel, wanted_gpus(request, machine));
  const Dependencies dependencies = find_dependencies(pip, pip.declared(wheel), name, {});
  if (!dependencies.conflicts.empty()) throw SystemError(dependencies.conflicts.front());
  require_built_first(dependencies.missing, name);

  BuildOutcome outcome{.facts = machine, .package = name};
  if (!dependencies.missing.empty()) {
    const PackageNeeds needs = with_torch_held(installer, dependencies);
    console.require_consent(packages_missing(needs), request.yes);
    run_installer({install_missing_command(needs), current_environment()}, console);
    outcome.changes.push_back(fmt::format("installed {}", join(needs.missing, ", ")));
  }
  outcome.tests = try_wheel(request, wheel, name, machine);
  const fs::path kept = folder / content_hash(wheel) / wheel.filename();
  fs::create_directories(kept.parent_path());
  fs::rename(wheel, kept);
  run_installer(install_wheel_command({.installer = installer}, kept, current_environment()), console);
  outcome.artifacts = {kept};
  outcome.installed = outcome.verified = true;
  outcome.seconds = now_seconds() - start;
  return outcome;
}

}  // namespace

std::optional<BatchResult> offer_ready_made(const BuildRequest& request, const SourceSpec& wanted,
                                            const std::string& version, const Facts& machine, Console& console) {
  const Recipe* recipe = wanted.kind == SourceSpec::Kind::name ? find_recipe(wanted.name) : nullptr;
  const Strings address = recipe != nullptr ? wheel_address(*recipe, version, machine) : Strings{};
  if (address.empty() || request.mode != Mode::install) return std::nullopt;
  const std::string& publisher = recipe->wheels->publisher;
  console.say("ready-made", fmt::format("{} {} may have a wheel for this torch. Its publisher is {}", wanted.name,
                                        version, publisher));
  console.say("", without_credentials(shell_join(address)));
  if (request.dry_run || !(request.yes || ask_yes("Check it, and install it if it fits, in place of a build?"))) {
    console.say("", "--yes takes it if it fits, and --source skips this offer");
    return std::nullopt;
  }
  try {
    return BatchResult{wanted.name, Ending::ready_made, fmt::format("{}, published by {}", version, publisher),
                       take_wheel(request, wanted.name, address, machine, console)};
  } catch (const std::runtime_error& error) {
    console.say("", fmt::format("not taken, so building from source: {}", error.what()));
    return std::nullopt;
  }
}

BatchResult install_with_pip(const BuildRequest& request, const Strings& requirements, const Pip& pip,
                             const Facts& machine, Console& console, Severity severity) {
  BatchResult result{.ending = Ending::left_to_pip, .outcome = {.facts = machine}};
  try {
    Dependencies dependencies = find_dependencies(pip, requirements, "the list", request.built_with);
    for (const auto& conflict : dependencies.conflicts) console.say("warning", conflict);
    if (dependencies.missing.empty()) return {.ending = Ending::already_there};
    // The index may have a stranger's package under the name of one that is still to be built here.
    for (const auto& name : pip.unmet(request.built_with).unmet) dependencies.constraints.push_back(name + "<0");
    const Strings command = install_missing_command(with_torch_held(installer_for(machine), dependencies));
    result.outcome.commands = {without_credentials(shell_join(command))};
    if (request.dry_run || request.mode == Mode::wheel) return result;
    console.require_consent({.id = "packages-left-to-pip",
                             .family = "python-env",
                             .summary = fmt::format("pip can install what compiles nothing against torch ({})",
                                                    counted(dependencies.missing.size(), "package")),
                             .fixes = {{.text = "install with torch held in place", .run = result.outcome.commands}}},
                            request.yes);
    result.ending = Ending::failed;
    severity = Severity::error;
    run_installer({command, current_environment()}, console);
    result.ending = Ending::by_pip;
    result.outcome.installed = true;
  } catch (const Stop& stop) {
    result.outcome.findings = stop.findings;
    for (auto& finding : result.outcome.findings) finding.severity = severity;
  }
  return result;
}

}  // namespace torchmake
