#include "workflow/batch/worklist.hpp"

#include <fmt/core.h>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/model/error.hpp"
#include "supply/python/dependencies.hpp"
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
  if (!release) return spec;
  if (!spec.exact_version().empty() && spec.exact_version() != release) {
    console.say("note", fmt::format("{} {} goes with this torch, and takes the place of {}", spec.name, *release,
                                    spec.shown()));
  }
  spec.specifier.clear();
  spec.text = spec.name;
  return spec;
}

/// As pip does, takes all that the lines say of one name together.
void merge_into(SourceSpec& spec, const SourceSpec& other) {
  const auto both = [](const std::string& left, const std::string& right) {
    return join(split(left + "," + right, ","), ",");
  };
  spec.specifier = both(spec.specifier, other.specifier);
  spec.extras = both(spec.extras, other.extras);
  spec.marker.clear();
  spec.text = spec.name + (spec.extras.empty() ? "" : "[" + spec.extras + "]") + spec.specifier;
}

/// The lines that hold for this Python, with one entry for each name or place. Leaves out torch and what it pins.
Requirements applicable(const Requirements& all, const Pip& pip) {
  Strings questions;
  for (const auto* lines : {&all.entries, &all.constraints}) {
    for (const auto& line : *lines) {
      if (!line.spec.marker.empty()) questions.push_back(question_for(line.spec));
    }
  }
  const Strings excluded = questions.empty() ? Strings{} : pip.unmet(questions).inapplicable;
  const auto applies = [&](const SourceSpec& spec) {
    return !comes_with_torch(spec.name) && !contains(excluded, question_for(spec));
  };
  const auto identity = [](const Requirement& line) {
    return line.spec.kind == SourceSpec::Kind::name ? line.spec.name : line.spec.location + line.spec.subdirectory;
  };
  Requirements kept;
  for (Requirement line : all.entries) {
    const Recipe* recipe = line.is_conda ? find_recipe(line.spec.name) : nullptr;
    if (recipe != nullptr) line.spec.name = canonical_name(recipe->name);
    if (!applies(line.spec) || (line.is_conda && recipe == nullptr)) continue;
    const auto earlier = std::ranges::find(kept.entries, identity(line), identity);
    if (earlier == kept.entries.end()) {
      kept.entries.push_back(line);
    } else if (line.spec.kind == SourceSpec::Kind::name && !earlier->is_conda && !line.is_conda) {
      merge_into(earlier->spec, line.spec);
    }
  }
  for (const auto& line : all.constraints) {
    if (line.spec.kind != SourceSpec::Kind::name || !applies(line.spec)) continue;
    const auto listed = std::ranges::find(kept.entries, identity(line), identity);
    if (listed != kept.entries.end()) merge_into(listed->spec, line.spec);
    if (find_recipe(line.spec.name) == nullptr) kept.constraints.push_back(line);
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
  const Requirements listed = applicable(requirements, pip);
  Strings questions;
  for (const auto& entry : listed.entries) {
    const SourceSpec& spec = entry.spec;
    if (spec.kind == SourceSpec::Kind::name && !entry.is_conda)
      append(questions, {spec.text, spec.name + spec.specifier});
  }
  const Strings unmet = pip.unmet(questions).unmet;

  SortedRequirements sorted;
  for (const auto& line : listed.constraints) sorted.constraints.push_back(line.spec.name + line.spec.specifier);
  Strings unknown;
  for (const auto& entry : listed.entries) {
    const SourceSpec& spec = entry.spec;
    const bool is_name = spec.kind == SourceSpec::Kind::name;
    const Recipe* recipe = is_name ? find_recipe(spec.name) : nullptr;
    if (is_name && recipe == nullptr && !contains(unmet, spec.name + spec.specifier)) {
      if (contains(unmet, spec.text)) sorted.others.push_back(spec.text);  // Only its extras are missing.
      continue;
    }
    if (spec.kind == SourceSpec::Kind::url || spec.location.ends_with(".whl")) {
      sorted.others.push_back(spec.kind == SourceSpec::Kind::url ? spec.text : fs::absolute(spec.location).string());
      continue;
    }
    if (is_name && recipe == nullptr && !was_fetched_ahead(spec, machine)) unknown.push_back(spec.text);
    sorted.items.push_back(
        {.spec = recipe != nullptr ? matched_to_torch(spec, *recipe, machine, console) : spec, .is_listed = true});
  }

  // Only a package without a wheel can need compiling, and only its sdist tells whether it is against torch.
  Strings to_ask = unknown;
  std::erase_if(to_ask, is_prefetched);
  Strings without_wheels;
  try {
    without_wheels = pip.without_wheels(to_ask);
  } catch (const SystemError& error) {
    console.say("warning", fmt::format("it is not known which of the other packages compile: {}", error.what()));
  }
  std::erase_if(sorted.items, [&](const BatchItem& item) {
    const bool is_pips = contains(unknown, item.spec.text) && !contains(without_wheels, item.spec.name);
    if (is_pips) sorted.others.push_back(item.spec.text);
    return is_pips;
  });
  return sorted;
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
