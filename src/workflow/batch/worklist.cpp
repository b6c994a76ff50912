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
std::string question_for(const SourceSpec& wanted) {
  const std::string marker = wanted.marker.empty() ? "" : "; " + wanted.marker;
  return wanted.kind == SourceSpec::Kind::name ? wanted.text : "not-installed-by-this-name" + marker;
}

/// A release that was pinned beside another torch would not compile against this one.
SourceSpec matched_to_torch(SourceSpec wanted, const Recipe& recipe, const Facts& machine, Console& console) {
  const auto release = recipe.matching_release(machine);
  if (!release) return wanted;
  if (!wanted.exact_version().empty() && wanted.exact_version() != release) {
    console.say("note", fmt::format("{} {} goes with this torch, and takes the place of {}", wanted.name, *release,
                                    wanted.shown()));
  }
  wanted.specifier.clear();
  wanted.text = wanted.name;
  return wanted;
}

/// As pip does, takes all that the lines say of one name together.
void merge_into(SourceSpec& wanted, const SourceSpec& other) {
  const auto both = [](const std::string& left, const std::string& right) {
    return join(split(left + "," + right, ","), ",");
  };
  wanted.specifier = both(wanted.specifier, other.specifier);
  wanted.extras = both(wanted.extras, other.extras);
  wanted.marker.clear();
  wanted.text = wanted.name + (wanted.extras.empty() ? "" : "[" + wanted.extras + "]") + wanted.specifier;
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
  const auto applies = [&](const SourceSpec& wanted) {
    return !comes_with_torch(wanted.name) && !contains(excluded, question_for(wanted));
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

Archs wanted_gpus(const BuildRequest& request, const Facts& machine) {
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
    const SourceSpec& wanted = entry.spec;
    if (wanted.kind == SourceSpec::Kind::name && !entry.is_conda)
      append(questions, {wanted.text, wanted.name + wanted.specifier});
  }
  const Strings unmet = pip.unmet(questions).unmet;
  const auto has = [](const Strings& texts, const std::string& text) { return contains(texts, text); };

  SortedRequirements sorted;
  for (const auto& line : listed.constraints) sorted.constraints.push_back(line.spec.name + line.spec.specifier);
  Strings unknown;
  for (const auto& entry : listed.entries) {
    const SourceSpec& wanted = entry.spec;
    const bool is_name = wanted.kind == SourceSpec::Kind::name;
    const Recipe* recipe = is_name ? find_recipe(wanted.name) : nullptr;
    if (is_name && recipe == nullptr && !has(unmet, wanted.name + wanted.specifier)) {
      if (has(unmet, wanted.text)) sorted.others.push_back(wanted.text);  // Only its extras are missing.
      continue;
    }
    if (wanted.kind == SourceSpec::Kind::url || wanted.location.ends_with(".whl")) {
      sorted.others.push_back(wanted.kind == SourceSpec::Kind::url ? wanted.text
                                                                   : fs::absolute(wanted.location).string());
      continue;
    }
    if (is_name && recipe == nullptr && !was_fetched_ahead(wanted, machine)) unknown.push_back(wanted.text);
    sorted.items.push_back({.wanted = recipe != nullptr ? matched_to_torch(wanted, *recipe, machine, console) : wanted,
                            .is_listed = true});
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
    const bool is_pips = has(unknown, item.wanted.text) && !has(without_wheels, item.wanted.name);
    if (is_pips) sorted.others.push_back(item.wanted.text);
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
