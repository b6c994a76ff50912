#include "workflow/batch/worklist.hpp"

#include <fmt/core.h>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/model/error.hpp"
#include "supply/python/dependencies.hpp"
#include "supply/sources/checksum.hpp"
#include "sys/environment.hpp"
#include "workflow/configure/config.hpp"

namespace torchmake {
namespace {

/// What pip can say of a line without fetching it: for a path or a URL, only whether its marker holds.
std::string question_for(const SourceSpec& spec) {
  const std::string marker = spec.marker.empty() ? "" : "; " + spec.marker;
  return spec.kind == SourceSpec::Kind::name ? spec.text : "not-installed-by-this-name" + marker;
}

/// A release that was pinned beside another torch would not compile against this one.
SourceSpec matched_to_torch(SourceSpec spec, const Recipe& recipe, const Facts& machine, Console& console) {
  const auto release = recipe.matching_release(machine);
  if (!release || !spec.hashes.empty()) return spec;
  if (!spec.exact_version().empty() && spec.exact_version() != release) {
    console.say("note", fmt::format("{} {} goes with this torch, and takes the place of {}", spec.name, *release,
                                    spec.shown()));
  }
  spec.specifier.clear();
  spec.text = spec.name + spec.extras_suffix();
  return spec;
}

[[noreturn]] void refuse_line(const Requirement& line, std::string_view why) {
  throw InputError(fmt::format("{}:{}: '{}' {}", line.file, line.line, line.spec.text, why));
}

/// As pip does, takes all that the lines say of one package together.
void merge_into(SourceSpec& spec, const Requirement& line) {
  const SourceSpec& other = line.spec;
  if (spec.ref != other.ref) refuse_line(line, fmt::format("contradicts '{}'", spec.text));
  const auto both = [](const std::string& left, const std::string& right) {
    Strings parts;
    for (const auto& part : split(left + "," + right, ",")) add_once(parts, part);
    return join(parts, ",");
  };
  spec.specifier = both(spec.specifier, other.specifier);
  spec.extras = both(spec.extras, other.extras);
  spec.editable = spec.editable || other.editable;
  if (spec.hashes.empty()) spec.hashes = other.hashes;
  if (!other.hashes.empty()) {
    std::erase_if(spec.hashes, [&](const std::string& hash) { return !contains(other.hashes, hash); });
    if (spec.hashes.empty()) refuse_line(line, "has no hash in common with another line for that package");
  }
  if (spec.kind != SourceSpec::Kind::name) return;
  spec.marker.clear();
  spec.text = spec.name + spec.extras_suffix() + spec.specifier;
}

/// The lines that hold for this Python, with one entry for each name or place.
Requirements applicable(const Requirements& all, const Pip& pip, Strings& for_conda, Console& console) {
  Strings questions;
  for (const auto* lines : {&all.entries, &all.constraints}) {
    for (const auto& line : *lines) {
      if (!line.spec.marker.empty()) questions.push_back(question_for(line.spec));
    }
  }
  const Strings excluded = questions.empty() ? Strings{} : pip.unmet(questions).inapplicable;
  const auto identity = [](const Requirement& line) {
    const SourceSpec& spec = line.spec;
    if (spec.kind == SourceSpec::Kind::local) return (real_path(spec.location) / "").string();
    return spec.kind == SourceSpec::Kind::name ? spec.name : spec.location + "#" + spec.subdirectory;
  };
  Requirements kept;
  std::map<std::string, std::size_t> positions;
  Strings with_torch;
  Strings for_elsewhere;
  for (Requirement line : all.entries) {
    const Recipe* recipe = line.is_conda ? find_recipe(line.spec.name) : nullptr;
    if (recipe != nullptr) line.spec.name = canonical_name(recipe->name);
    if (contains(excluded, question_for(line.spec))) {
      for_elsewhere.push_back(line.spec.name.empty() ? line.spec.text : line.spec.name);
    } else if (comes_with_torch(line.spec.name)) {
      add_once(with_torch, line.spec.name);
    } else if (line.is_conda && recipe == nullptr) {
      for_conda.push_back(line.spec.text);
    } else if (const auto [at, is_new] = positions.try_emplace(identity(line), kept.entries.size()); is_new) {
      kept.entries.push_back(line);
    } else if (Requirement& earlier = kept.entries[at->second]; earlier.is_conda == line.is_conda) {
      merge_into(earlier.spec, line);
    } else {
      // conda runs pip last, so pip's line decides.
      for_conda.push_back((line.is_conda ? line : earlier).spec.text);
      if (earlier.is_conda) earlier = line;
    }
  }
  if (!with_torch.empty())
    console.say("note", fmt::format("torch and its libraries stay as they are, whatever the file says of {}",
                                    join(with_torch, ", ")));
  if (!for_elsewhere.empty())
    console.say("note", fmt::format("a marker excludes this Python for {}", join(for_elsewhere, ", ")));
  for (const auto& line : all.constraints) {
    if (comes_with_torch(line.spec.name) || contains(excluded, question_for(line.spec))) continue;
    if (line.spec.kind != SourceSpec::Kind::name)
      refuse_line(line, "is a path or a URL, which torchmake cannot use as a constraint. List it as a requirement");
    const auto listed = positions.find(line.spec.name);
    if (listed != positions.end()) merge_into(kept.entries[listed->second].spec, line);
    if (!line.spec.hashes.empty() && !all.requires_hashes)
      refuse_line(line, "has a hash, but the requirements do not require hashes. Add --require-hashes to them");
    kept.constraints.push_back(line);
  }
  return kept;
}

}  // namespace

Archs target_gpus(const BuildRequest& request, const Facts& machine) {
  const BuildVariables variables(
      {.flags = request.flags, .environment = current_environment(), .settings = request.settings});
  const bool is_flag = request.flags.contains("TORCH_CUDA_ARCH_LIST");
  if (!is_flag && !request.nodes.empty()) return gpu_archs(with_node_hardware({}, request.nodes));
  if (!is_flag && variables.option_switch("USE_CUDA") == false) return {};
  const auto archs = parse_named_archs(variables.value("TORCH_CUDA_ARCH_LIST").value_or("")).value_or(Archs{});
  return archs.empty() ? gpu_archs(derive_facts(machine)) : archs;
}

SortedRequirements sort_requirements(const Requirements& requirements, const Pip& pip, const Facts& machine,
                                     Console& console) {
  SortedRequirements sorted;
  const Requirements listed = applicable(requirements, pip, sorted.for_conda, console);
  for (const auto& line : listed.constraints) sorted.constraints.push_back(line.spec.name + line.spec.specifier);
  Strings questions;
  for (const auto& entry : listed.entries) {
    const SourceSpec& spec = entry.spec;
    if (spec.kind == SourceSpec::Kind::name && !entry.is_conda)
      append(questions, {spec.text, spec.name + spec.specifier});
    if (spec.kind == SourceSpec::Kind::local) require_checksum(spec.location, spec.hashes);
    if (spec.kind == SourceSpec::Kind::name && !spec.hashes.empty() && spec.exact_version().empty())
      refuse_line(entry, "has a hash, so it must be pinned with ==");
  }
  const Strings unmet = pip.unmet(questions).unmet;

  Strings unknown;
  for (const auto& entry : listed.entries) {
    const SourceSpec& spec = entry.spec;
    const bool is_name = spec.kind == SourceSpec::Kind::name;
    const bool needs_wheel = is_name && !entry.is_conda && pip.settings().restricts("--only-binary", spec.name);
    const Recipe* recipe = needs_wheel ? nullptr : recipe_for(spec);
    if (is_name && recipe == nullptr && !contains(unmet, spec.name + spec.specifier)) {
      if (contains(unmet, spec.text)) sorted.others.push_back(spec);  // Only its extras are missing.
      continue;
    }
    if (needs_wheel || spec.kind == SourceSpec::Kind::url || spec.location.ends_with(".whl")) {
      sorted.others.push_back(spec);
      continue;
    }
    if (is_name && recipe == nullptr && !was_fetched_ahead(spec, pip, machine)) unknown.push_back(spec.text);
    sorted.items.push_back(
        {.spec = recipe != nullptr ? matched_to_torch(spec, *recipe, machine, console) : spec, .is_listed = true});
  }

  // Only a package without a wheel can need compiling, and only its sdist tells whether it is against torch.
  Strings to_ask = unknown;
  std::erase_if(to_ask, [&](const std::string& requirement) { return is_prefetched(pip, requirement); });
  Strings without_wheels;
  try {
    without_wheels = pip.without_wheels(to_ask);
  } catch (const SystemError& error) {
    console.say("warning", fmt::format("it is not known which of the other packages compile: {}", error.what()));
  }
  std::erase_if(sorted.items, [&](const BatchItem& item) {
    const bool is_pips = contains(unknown, item.spec.text) && !contains(without_wheels, item.spec.name);
    if (is_pips) sorted.others.push_back(item.spec);
    return is_pips;
  });
  return sorted;
}

std::string pip_argument(const SourceSpec& spec) {
  if (spec.kind != SourceSpec::Kind::local) return spec.text;
  // pip reads a wheel's tags from its name, so a link to a file is not resolved.
  const fs::path path = is_folder(spec.location) ? real_path(spec.location) : fs::absolute(spec.location);
  return fmt::format("{}{}{}", spec.editable ? "--editable=" : "", path.string(), spec.extras_suffix());
}

std::vector<Job> in_build_order(std::vector<Job> jobs) {
  std::vector<Job> ordered;
  ordered.reserve(jobs.size());
  const auto is_ready = [&](const Job& job) {
    return std::ranges::none_of(jobs,
                                [&](const Job& other) { return &other != &job && contains(job.needs, other.name); });
  };
  while (!jobs.empty()) {
    auto next = std::ranges::find_if(jobs, is_ready);
    if (next == jobs.end()) next = jobs.begin();  // They need each other.
    ordered.push_back(std::move(*next));
    jobs.erase(next);
  }
  return ordered;
}

}  // namespace torchmake
