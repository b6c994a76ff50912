#include "workflow/repair/repairer.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "host/checkout/checkout.hpp"
#include "host/machine/machine.hpp"
#include "supply/sources/submodules.hpp"
#include "supply/toolchain/supply.hpp"
#include "sys/environment.hpp"
#include "workflow/amend.hpp"
#include "workflow/backends/cmake_tree.hpp"
#include "workflow/migrate/patch.hpp"
#include "workflow/packages.hpp"
#include "workflow/project/outputs.hpp"
#include "workflow/supervisor.hpp"

namespace torchmake {
namespace {

/// Far above what a real build needs. Each missing header, for one, is a repair of its own.
constexpr std::size_t k_most_fixes_tried = 60;

Strings assignments(const Variables& changes) {
  Strings words;
  words.reserve(changes.size());
  for (const auto& [name, value] : changes)
    words.push_back(value.empty() ? "no " + name : fmt::format("{}={}", name, value));
  return words;
}

/// The same for two fixes that would do the same.
std::string fix_identity(const Fix& fix) {
  return join({fix.text, join(assignments(fix.set), " "), join(fix.amend, " "), fix.discard}, "\n");
}

/// A name with bounds: no option, path or address, and never torch.
bool is_plain_requirement(const std::string& word) {
  static const LazyRE2 k_requirement = {R"([A-Za-z][\w-]*(?:,?[<>=!]=?[\d.]+)*)"};
  return RE2::FullMatch(word, *k_requirement) && !contains(lower_case(word), "torch");
}

void add_detail(Finding& finding, const std::string& sentence) {
  finding.detail += (finding.detail.empty() ? "" : " ") + sentence;
}

void probe_checkout_again(Project& project) {
  Facts facts = probe_checkout(project.root);
  facts.fill(project.checkout);
  project.checkout = std::move(facts);
}

}  // namespace

Repairer::Repairer(BuildRequest& request, Project& project, Console& console, BuildOutcome& outcome,
                   std::function<int()> take_lock)
    : m_request(request),
      m_project(project),
      m_console(console),
      m_outcome(outcome),
      m_take_lock(std::move(take_lock)) {
  Record record = load_record(project.root);
  m_wishes.asked = request.flags;
  m_wishes.asked.merge(current_environment());
  m_wishes.asked.merge(option_values(request.settings));
  m_wishes.asked.merge(record.options);
  std::erase_if(record.repairs, [&](const Repair& repair) { return !still_stands(repair, m_wishes.asked); });
  for (const auto& repair : record.repairs) console.say("repaired", fmt::format("{}: {}", repair.problem, repair.text));
  keep(std::move(record.repairs));
}

bool Repairer::repair(Findings& findings, const std::optional<Setup>& setup) {
  if (m_request.no_fix || m_tried.size() >= k_most_fixes_tried) return false;
  m_setup = setup;
  if (setup) {
    m_wishes.archs = setup->choices.archs;
    // The user may also have spoken through a file of settings, or through a tree that the stock command configured.
    for (const auto& [name, option] : setup->options) {
      if (!setup->repairs.replaced.contains(name)) m_wishes.asked[name] = option.value;
    }
  }
  take_back_what_failed(findings);
  for (auto& finding : findings) {
    if (finding.severity != Severity::error) continue;
    // A copy, since trying a fix may add advice to the finding.
    for (const auto& fix : std::vector(finding.fixes)) {
      // Submodules are synced in two steps, each of which is tried once.
      if (fix.manual || (!m_tried.insert(fix_identity(fix)).second && fix.action != Action::sync_submodules)) continue;
      const Result result = try_fix(finding, fix);
      if (result != Result::passed_over) return result == Result::applied;
    }
  }
  return false;
}

Repairer::Result Repairer::try_fix(Finding& finding, const Fix& fix) {
  if (!fix.amend.empty()) {
    if (!std::ranges::all_of(fix.amend, is_amendment)) return Result::passed_over;
    return change_build(finding, {.amend = fix.amend}, fmt::format("compiling with {}", join(fix.amend, " ")));
  }
  if (fix.use) return switch_tool(finding, fix);
  const bool has_variables = !fix.set.empty() || !fix.unset.empty();
  if (has_variables && fix.install.empty() && fix.run.empty()) return change_build(finding, fix, "");
  if (m_request.dry_run || has_variables) return Result::passed_over;
  if (!fix.patch.empty()) return patch_sources(finding, fix);
  if (!fix.install.empty()) return install_packages(finding, fix);
  if (!fix.run.empty()) return Result::passed_over;
  if (fix.action == Action::sync_submodules) return sync_checkout(finding);
  return discard_outputs(finding, fix);
}

Repairer::Result Repairer::change_build(Finding& finding, const Fix& fix, const std::string& text) {
  const Repairs& current = m_request.repairs;
  Repair repair{
      .problem = finding.id, .set = variable_changes(fix, current.applied_to(m_wishes.asked)), .amendments = fix.amend};
  const std::string setting = "building with " + join(assignments(repair.set), ", ");
  repair.text = text.empty() ? setting : text;
  for (const auto& [name, value] : repair.set) repair.replaced[name] = variable(m_wishes.asked, name).value_or("");
  std::vector<Repair> made = current.made;
  made.push_back(repair);

  const Variables after = combine_repairs(made, m_wishes.asked).set;
  const Setup& failed = failed_setup();
  const bool changes_nothing =
      std::ranges::all_of(repair.set,
                          [&](const auto& entry) {
                            return variable(after, entry.first) == variable(failed.environment, entry.first);
                          }) &&
      std::ranges::all_of(fix.amend,
                          [&](const std::string& flag) { return std::ranges::count(failed.repairs.amendments, flag); });
  const Consent consent = consent_for(repair.set, m_wishes, finding.family == "gpu-arch");
  if (changes_nothing || consent == Consent::never) return Result::passed_over;
  // A tool that was just fetched has had its yes.
  if (consent == Consent::needed && fix.run.empty() && !is_allowed(finding, {setting})) return Result::refused;
  if (!fix.amend.empty() && !launcher_entries(m_project, read_cmake_cache(m_project)).empty() &&
      !is_allowed(finding,
                  {text, "the stock command configured this tree, so adding the launcher compiles everything again"}))
    return Result::refused;
  note(fmt::format("{}, because {}", repair.text, finding.summary));
  keep(std::move(made));
  m_answered = finding;
  return Result::applied;
}

Repairer::Result Repairer::switch_tool(Finding& finding, const Fix& fix) {
  const Setup& failed = failed_setup();
  const auto select = [&](const SuppliedTool& tool, const Strings& fetched_by) {
    Fix selection{.set = tool.variables, .unset = fix.unset, .run = fetched_by};
    selection.set.insert(fix.set.begin(), fix.set.end());
    return change_build(finding, selection, "using " + tool.description);
  };
  if (const auto tool = find_tool(*fix.use, failed.facts, failed.environment)) return select(*tool, {});

  const auto offer = offer_tool(*fix.use, failed.facts, failed.environment);
  if (!offer) {
    if (!offer.error().empty()) finding.fixes.push_back({.text = offer.error()});
    return Result::passed_over;
  }
  Strings shown = offer->run;
  shown.insert(shown.begin(), offer->text);
  if (m_request.dry_run || !is_allowed(finding, shown)) {
    finding.fixes.insert(finding.fixes.begin(), *offer);
    return Result::refused;
  }
  m_console.say("fetching", "this may take some minutes");
  const auto tool = fetch_tool(*fix.use, failed.facts, failed.environment);
  if (!tool) {
    add_detail(finding, "Fetching a tool failed: " + tool.error());
    return Result::passed_over;
  }
  note("fetched " + tool->description);
  return select(*tool, shown);
}

Repairer::Result Repairer::install_packages(Finding& finding, const Fix& fix) {
  const auto listed = fix.install.find("pip");
  if (listed == fix.install.end() || !failed_setup().facts.has("python.path")) return Result::passed_over;
  PackageNeeds needs = package_needs(failed_setup(), {});
  needs.missing = split(listed->second, " ");
  if (needs.installer.empty() || !std::ranges::all_of(needs.missing, is_plain_requirement)) return Result::passed_over;
  const Strings command = install_missing_command(needs);
  if (!is_allowed(finding, {shell_join(command)})) return Result::refused;
  const fs::path log = m_project.state() / "install.log";
  Supervisor supervisor(m_console, log, m_take_lock(), std::nullopt);
  if (supervisor.run(
          {.activity = "installing", .command = {command, failed_setup().environment, "/"}, .must_finish = true}) !=
      0) {
    add_detail(finding, fmt::format("Installing {} failed: see {}.", listed->second, log.string()));
    return Result::passed_over;
  }
  note(fmt::format("installed {}", join(needs.missing, ", ")));
  return Result::applied;
}

Repairer::Result Repairer::patch_sources(Finding& finding, const Fix& fix) {
  const SourcePatch patch = m_project.is_pytorch() ? SourcePatch{} : draft_patch(m_project.root, fix.patch);
  if (patch.files.empty()) return Result::passed_over;
  if (!is_allowed(finding, patch.shown)) return Result::refused;
  m_take_lock();
  apply_patch(m_project.root, patch);
  for (const auto& file : patch.files)
    note(fmt::format("patched {} and kept its text in a .orig file, because {}", file.path, finding.summary));
  probe_checkout_again(m_project);
  return Result::applied;
}

Repairer::Result Repairer::sync_checkout(Finding& finding) {
  const auto counts = [&](const char* key) { return m_project.checkout.get(key).value_or("0") != "0"; };
  // Submodules may have been moved on purpose, so they stay until fetching the missing ones has proved too little.
  const bool fetches = (counts("checkout.submodules_missing") || counts("checkout.submodules_absent")) &&
                       m_tried.insert("fetch the missing submodules").second;
  const bool moves = !fetches && counts("checkout.submodules_moved") && m_tried.insert("move submodules").second;
  if (!m_project.checkout.is("checkout.can_fetch", "true") || (!fetches && !moves)) return Result::passed_over;
  const std::string shown = fetches
                                ? "git submodule update --init --recursive, for the missing submodules alone"
                                : fmt::format("check out the recorded commits of {}, keeping your commits and edits",
                                              m_project.checkout.find("checkout.submodules_moved")->from);
  if (!is_allowed(finding, {shown})) return Result::refused;
  m_take_lock();
  const bool is_done =
      sync_submodules(m_project.root, moves ? SubmoduleScope::missing_and_moved : SubmoduleScope::missing,
                      [&](const std::string& change) { note(change); });
  probe_checkout_again(m_project);
  if (is_done) return Result::applied;
  add_detail(finding, "git could not update the submodules, and said why above. No work was lost.");
  return Result::refused;
}

Repairer::Result Repairer::discard_outputs(Finding& finding, const Fix& fix) {
  if (!fix.discard.empty()) {
    m_take_lock();
    const Strings removed = remove_objects_of(m_project.root, fix.discard);
    if (removed.empty()) return Result::passed_over;
    note(fmt::format("removed {}, because {}",
                     removed.size() == 1 ? removed.front() : counted(removed.size(), "object"), finding.summary));
    return Result::applied;
  }
  if (fix.action == Action::reconfigure && is_file(m_project.build() / "CMakeCache.txt") &&
      m_tried.insert("reconfigure").second) {
    // The cache goes once the next attempt has read the options in it. Until then, `check` would find the same.
    m_request.repairs.stale_configuration = finding.summary;
    m_request.waived.push_back(finding.id);
    return Result::applied;
  }
  if (fix.action != Action::clean || !is_folder(m_project.build()) || !m_tried.insert("clean").second)
    return Result::passed_over;
  // They are the build's own, but may have taken hours.
  if (!is_allowed(finding, {"remove all that earlier builds made, and compile everything again"}))
    return Result::refused;
  m_take_lock();
  remove_outputs(m_project.root);
  note(fmt::format("removed the earlier builds' outputs, because {}", finding.summary));
  return Result::applied;
}

void Repairer::take_back_what_failed(const Findings& findings) {
  const auto answered = std::exchange(m_answered, std::nullopt);
  const auto is_back = [&](const Finding& finding) {
    return finding.id == answered->id && finding.summary == answered->summary;
  };
  if (!answered || std::ranges::none_of(findings, is_back)) return;
  std::vector<Repair> made = m_request.repairs.made;
  note(fmt::format("no longer {}: it did not help", made.back().text));
  made.pop_back();
  keep(std::move(made));
  if (m_request.dry_run || !is_file(m_project.state() / "record.json")) return;
  Record record = load_record(m_project.root);
  record.repairs = m_request.repairs.made;
  save_record(m_project.root, record);
}

void Repairer::keep(std::vector<Repair> repairs) {
  Repairs combined = combine_repairs(std::move(repairs), m_wishes.asked);
  combined.stale_configuration = m_request.repairs.stale_configuration;
  m_request.repairs = std::move(combined);
}

bool Repairer::is_allowed(Finding& finding, const Strings& shown) {
  return m_console.consents(finding, shown, m_request.yes);
}

void Repairer::note(const std::string& change) {
  m_console.say("change", change);
  m_outcome.changes.push_back(change);
}

const Setup& Repairer::failed_setup() {
  if (m_setup) return *m_setup;
  const Variables environment = m_request.repairs.applied_to(current_environment());
  Facts facts = with_checkout(probe_machine({.python = m_request.python, .environment = environment}),
                              m_project.checkout, environment);
  facts.set("build.archs", variable(m_wishes.asked, "TORCH_CUDA_ARCH_LIST").value_or(""), "this build");
  return m_setup.emplace(
      Setup{.project = m_project, .repairs = m_request.repairs, .facts = facts, .environment = environment});
}

}  // namespace torchmake
