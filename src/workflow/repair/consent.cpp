#include "workflow/repair/consent.hpp"

#include <fmt/core.h>

#include "core/knowledge/gpus.hpp"
#include "core/knowledge/name_set.hpp"
#include "core/knowledge/problem.hpp"
#include "sys/environment.hpp"
#include "workflow/project/repairs.hpp"

namespace torchmake {
namespace {

bool is_variable_among(std::string_view list, const std::string& name) {
  return NameSet("data/build/repairs.toml", list).contains(name);
}

Consent consent_for_archs(const std::string& list, const UserIntent& intent, bool were_named) {
  const Archs archs = parse_named_archs(list).value_or(Archs{});
  const auto is_kept = [&](const Arch& wanted) {
    return std::ranges::any_of(
        archs, [&](const Arch& arch) { return arch.code() == wanted.code() && arch.ptx >= wanted.ptx; });
  };
  // "Common" names architectures too, but PyTorch alone knows which.
  const bool keeps_all = were_named ? !intent.archs.empty() && std::ranges::all_of(intent.archs, is_kept)
                                    : !archs.empty() && serves(archs, intent.archs);
  return keeps_all ? Consent::needed : Consent::never;
}

Consent consent_for_variable(const std::string& name, const std::string& value, const UserIntent& intent,
                             bool is_forced) {
  const auto own = variable(intent.asked, name);
  // Even a value that the user gave may have been overruled, as USE_CUDA=0 is by --arch.
  if (is_variable_among("essential", name) && parse_switch(value) != true) return Consent::never;
  if (adds_to(name, value) || own.value_or("") == value) return Consent::not_needed;
  if (is_variable_among("run_time", name)) return Consent::never;
  if (name == "TORCH_CUDA_ARCH_LIST") return consent_for_archs(value, intent, own.has_value());
  if (is_variable_among("alternatives", name)) return own ? Consent::never : Consent::needed;
  const bool is_feature = is_variable_among("features", name) && !is_variable_among("not_features", name);
  if (is_feature && parse_switch(value) != true) {
    if (parse_switch(own.value_or("0")) != false) return Consent::never;
    return is_forced ? Consent::not_needed : Consent::needed;
  }
  return own ? Consent::needed : Consent::not_needed;
}

}  // namespace

Consent consent_for(const Variables& changes, const UserIntent& intent, bool is_forced) {
  Consent consent = Consent::not_needed;
  for (const auto& [name, value] : changes)
    consent = std::max(consent, consent_for_variable(name, value, intent, is_forced));
  return consent;
}

Variables variable_changes(const SetVariables& action, const Variables& held) {
  Variables changes;
  for (const auto& name : action.unset) changes[name] = "";
  for (const auto& [name, value] : action.set) {
    const bool is_path = is_variable_among("search_paths", name);
    const std::string reference = fmt::format("${{{}}}", name);
    const auto old_value = variable(held, name);
    std::string& change = changes[name] = replace_all(trim(value), "$" + name, reference);
    if ((!is_path && !is_variable_among("flag_lists", name)) || adds_to(name, change)) continue;
    const auto place = old_value ? change.rfind(*old_value) : std::string::npos;
    if (place != std::string::npos) {
      change.replace(place, old_value->size(), reference);
    } else {
      change = is_path ? fmt::format("{}:{}", change, reference) : fmt::format("{} {}", reference, change);
    }
  }
  return changes;
}

}  // namespace torchmake
