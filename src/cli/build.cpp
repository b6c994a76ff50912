#include <fmt/core.h>

#include "cli/build_report.hpp"
#include "cli/command.hpp"
#include "cli/placement.hpp"
#include "cli/stale.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/model/error.hpp"
#include "sys/terminal.hpp"
#include "workflow/batch/batch.hpp"
#include "workflow/batch/uv_sources.hpp"

namespace torchmake {
namespace {

struct BuildFlags {
  Strings sources;
  Strings requirement_files;
  Strings archs;
  int jobs = 0;
  Strings waived;
  bool develop = false;
  bool wheel = false;
  bool dry_run = false;
  bool no_fix = false;
  bool source_only = false;
  bool fetch_only = false;
  bool stale = false;
  SpeedRequest speed;
  PlacementFlags placement;
};

BuildRequest build_request(const BuildFlags& flags, const CommonOptions& common) {
  BuildRequest request{.mode = flags.develop ? Mode::develop
                               : flags.wheel ? Mode::wheel
                                             : Mode::install,
                       .python = common.python,
                       .waived = flags.waived,
                       .yes = common.yes,
                       .dry_run = flags.dry_run,
                       .no_fix = flags.no_fix,
                       .speed = flags.speed};
  if (!flags.archs.empty()) request.flags["TORCH_CUDA_ARCH_LIST"] = arch_list(resolve_archs(join(flags.archs, ";")));
  if (flags.jobs > 0) request.flags["MAX_JOBS"] = std::to_string(flags.jobs);

  // Without --arch and --jobs: advice sets their variables, which they would outrank.
  Strings words = {"torchmake", "build"};
  for (const auto& source : flags.sources) words.push_back(without_credentials(source));
  for (const auto& file : flags.requirement_files) append(words, {"-r", file});
  if (flags.stale) words.emplace_back("--stale");
  if (flags.source_only) words.emplace_back("--source");
  for (const auto& node : flags.placement.nodes) append(words, {"--for", node});
  if (flags.develop || flags.wheel) words.emplace_back(flags.develop ? "--develop" : "--wheel");
  if (!common.python.empty()) append(words, {"--python", common.python});
  for (const auto& id : flags.waived) append(words, {"--waive", id});
  request.command = shell_join(words);
  return request;
}

/// A lone word may be a mistyped folder, and building a stranger's package of that name would run its code.
void confirm_download(const SourceSpec& wanted, bool yes) {
  if (wanted.kind != SourceSpec::Kind::name || !wanted.specifier.empty() || find_recipe(wanted.name) != nullptr) return;
  const std::string absent = fmt::format("there is no folder or sdist named {}", wanted.text);
  if (const std::string similar = similar_local_name(wanted.name); !similar.empty()) {
    throw InputError(fmt::format("{}, but there is {}/. For the package, give a version: {}==VERSION", absent, similar,
                                 wanted.name));
  }
  if (yes || ask_yes(fmt::format("There is no folder named {}. Fetch the package of that name?", wanted.text))) return;
  throw InputError(fmt::format("{}. For the package of that name, give a version or add --yes{}", absent,
                               recipe_suggestion(wanted.name)));
}

BatchRequest batch_request(BuildFlags flags, const CommonOptions& common) {
  if (flags.sources.empty() && flags.requirement_files.empty()) flags.sources = {"."};
  BatchRequest batch{.base = build_request(flags, common),
                     .requirement_files = flags.requirement_files,
                     .source_only = flags.source_only,
                     .fetch_only = flags.fetch_only};
  for (const auto& source : flags.sources) {
    batch.items.push_back({source_from_argument(source)});
    confirm_download(batch.items.back().wanted, common.yes);
  }
  // Settings come from the user's own folder, never from one that was fetched.
  fs::path home = !flags.requirement_files.empty()                             ? flags.requirement_files.front()
                  : batch.items.front().wanted.kind == SourceSpec::Kind::local ? batch.items.front().wanted.location
                                                                               : ".";
  if (!is_folder(home)) home = fs::absolute(home).parent_path();
  complete_request(batch.base, flags.placement, home);
  return batch;
}

Result build_stale(const BuildFlags& flags, const CommonOptions& common) {
  BatchRequest request{.base = build_request(flags, common), .source_only = true, .fetch_only = flags.fetch_only};
  complete_request(request.base, flags.placement, ".");
  const StaleBuilds stale = stale_builds(common, flags.dry_run);
  for (const auto& each : stale.builds) {
    request.items.push_back({.wanted = source_from_argument(each.origin), .settings = each.settings});
    request.items.back().wanted.editable = each.develop;
  }
  BatchOutcome batch = request.items.empty() ? BatchOutcome{} : run_batch(request);
  append(batch.findings, stale.left);
  Result result = batch_result(batch, flags.dry_run);
  if (stale.builds.empty() && stale.left.empty()) result.text = "No installed package is stale.\n";
  return result;
}

}  // namespace

Runner define_build(CLI::App& command) {
  auto flags = std::make_shared<BuildFlags>();
  command
      .add_option("WHAT", flags->sources, "Folders, sdists, NAME[==VERSION] or git+URL[@REF] (default: this folder)")
      ->type_name("DIR|PACKAGE");
  command
      .add_option("-r,--requirements", flags->requirement_files,
                  "Build what this requirements.txt or environment.yml lists")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.add_flag("--source", flags->source_only, "Compile, even where a ready-made wheel would fit");
  auto* develop = command.add_flag("--develop", flags->develop, "Install in place, for editing");
  command.add_flag("--wheel", flags->wheel, "Make a wheel in dist/, and install nothing")->excludes(develop);
  command.add_option("--arch", flags->archs, "The GPUs to compile for, such as '8.0;9.0+PTX' (default: those present)")
      ->type_name("LIST")
      ->allow_extra_args(false);
  command.add_option("-j,--jobs", flags->jobs, "Compiles at once (default: by cores and memory)")
      ->type_name("N")
      ->check(CLI::Range(1, 100000));
  command.add_option("--waive", flags->waived, "Build in spite of the foreseen problem with this id")
      ->type_name("ID")
      ->allow_extra_args(false);
  auto* dry_run =
      command.add_flag("--dry-run", flags->dry_run, "Show the choices and the plain commands, and change nothing");
  command.add_flag("--fetch-only", flags->fetch_only, "Get what a later build without a network needs, and stop")
      ->excludes(dry_run);
  command.add_flag("--stale", flags->stale, "Build again the installed packages that no longer fit this torch")
      ->excludes("WHAT", "--requirements", "--develop", "--wheel");
  add_placement_flags(command, flags->placement);
  command.add_flag("--no-fix", flags->no_fix, "Report what is wrong, and repair nothing");

  auto* plain = command.add_flag("--plain", flags->speed.plain, "Turn every speed-up off");
  command.add_flag("--lean", flags->speed.lean, "Leave out what this machine cannot use, and the C++ tests");
  command.add_option("--hosts", flags->speed.hosts, "Send C++ compiles to these distcc hosts, such as 'a/8,b/8'")
      ->type_name("LIST")
      ->excludes(plain);
  command.add_option("--cache-url", flags->speed.cache_url, "Share results through this ccache remote storage")
      ->type_name("URL")
      ->excludes(plain);
  return [flags](const CommonOptions& common) {
    if (flags->stale) return build_stale(*flags, common);
    BatchOutcome batch = run_batch(batch_request(*flags, common));
    if (const auto note = uv_sources_note(batch, ".")) batch.findings.push_back(*note);
    return batch_result(batch, flags->dry_run);
  };
}

}  // namespace torchmake
