#include "batch/worklist.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "build/dependencies.hpp"
#include "knowledge/derive.hpp"
#include "knowledge/gpus.hpp"
#include "model/error.hpp"
#include "setup/nodes.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// `pip freeze` lists these beside the torch that brought them. They would be wrong for any other.
bool comes_with_torch(const std::string& name) {
  return RE2::FullMatch(name, R"(torch|(pytorch-)?triton(-rocm)?|nvidia-.+-cu\d+)");
}

/// What pip can say of a line without fetching it: for a path or a URL, only whether its marker holds.
std::string question_for(const Wanted& wanted) {
  const std::string marker = wanted.marker.empty() ? "" : "; " + wanted.marker;
  return wanted.kind == Wanted::Kind::name ? wanted.text : "not-installed-by-this-name" + marker;
}

/// A release that was pinned beside another torch would not compile against this one.
Wanted matched_to_torch(Wanted wanted, const Recipe& recipe, const Facts& machine, Console& console) {
  const auto release = matching_release(recipe, machine);
  if (!release) return wanted;
  if (!wanted.exact_version().empty() && wanted.exact_version() != release) {
    console.say("note", fmt::format("{} {} goes with this torch, and takes the place of {}", wanted.name, *release,
                                    wanted.shown()));
  }
  wanted.specifier.clear();
  wanted.text = wanted.name;
  return wanted;
}

}  // namespace

Archs wanted_gpus(const BuildRequest& request, const Facts& machine) {
  const Options options = gather_options(request.flags, current_environment(), {}, request.settings);
  const auto asked = options.find("TORCH_CUDA_ARCH_LIST");
  const bool is_flag = asked != options.end() && asked->second.origin == Origin::flag;
  if (!is_flag && !request.nodes.empty()) return gpu_archs(with_node_hardware({}, request.nodes));
  if (!is_flag && option_switch(options, "USE_CUDA") == false) return {};
  const auto archs = parse_named_archs(asked == options.end() ? "" : asked->second.value).value_or(Archs{});
  return archs.empty() ? gpu_archs(derive_facts(machine)) : archs;
}

SortedRequirements sort_requirements(const Requirements& requirements, const Pip& pip, const Facts& machine,
                                     Console& console) {
  Strings questions;
  for (const auto& entry : requirements.entries) {
    if (!entry.is_conda) questions.push_back(question_for(entry.wanted));
  }
  const Unmet answer = pip.unmet(questions);
  const auto has = [](const Strings& texts, const std::string& text) { return std::ranges::count(texts, text) > 0; };

  SortedRequirements sorted;
  Strings unknown;
  Strings seen;
  for (const auto& [wanted, file, line, is_conda] : requirements.entries) {
    const bool is_name = wanted.kind == Wanted::Kind::name;
    const Recipe* recipe = is_name ? find_recipe(wanted.name) : nullptr;
    const std::string name = recipe != nullptr ? recipe->text("name") : wanted.name;
    const std::string identity = is_name ? name : wanted.location + wanted.subdirectory;
    if (comes_with_torch(name) || has(answer.inapplicable, question_for(wanted)) || has(seen, identity)) continue;
    if (is_name && recipe == nullptr && (is_conda || !has(answer.unmet, wanted.text))) continue;
    seen.push_back(identity);
    if (wanted.kind == Wanted::Kind::url || wanted.location.ends_with(".whl")) {
      sorted.others.push_back(wanted.kind == Wanted::Kind::url ? wanted.text : wanted.location);
      continue;
    }
    BatchItem item{.wanted = recipe != nullptr ? matched_to_torch(wanted, *recipe, machine, console) : wanted,
                   .is_listed = true};
    item.wanted.name = name;
    if (is_name && recipe == nullptr && !was_fetched_ahead(wanted, machine)) unknown.push_back(wanted.text);
    sorted.items.push_back(item);
  }

  // Only a package without a wheel can need compiling, and only its sdist tells whether it is against torch.
  Strings to_ask = unknown;
  std::erase_if(to_ask, is_stocked);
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
    return std::ranges::none_of(
        jobs, [&](const Job& other) { return &other != &job && std::ranges::count(job.needs, other.name) > 0; });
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
