// There are about thirty torch releases and thirty toolkits, and the first pair that works wins, so no solver is used.

#include "core/knowledge/tables.hpp"
#include "core/plan/choice.hpp"

namespace torchmake {
namespace {

using Preference = std::function<bool(const Choice&)>;

/// One machine's candidates of one kind. Each candidate is checked at most once, when a preference first selects it.
class Shortlist {
 public:
  Shortlist(const TargetMachine& machine, PlanKind kind, Rejections& rejections)
      : m_machine(machine), m_rejections(rejections), m_candidates(candidates(machine, kind, rejections)) {}

  /// Picks the best working candidate that meets the preference, unless it is already picked. False if there is none.
  bool pick(const Preference& preference) {
    for (std::size_t i = 0; i < m_candidates.size(); ++i) {
      if (!preference(m_candidates[i]) || !parts_work(m_candidates[i])) continue;
      if (!m_judged.contains(i)) {
        const auto choice = complete(m_machine, m_candidates[i], m_rejections);
        m_judged[i] = choice.has_value();
        if (choice) m_picked.push_back(*choice);
      }
      if (m_judged[i]) return true;
    }
    return false;
  }

  const std::vector<Choice>& picked() const { return m_picked; }

 private:
  /// A toolkit or a release that cannot work on the machine is ruled out once, and not again for each pair.
  bool parts_work(const Choice& candidate) {
    if (candidate.kind == PlanKind::wheel || candidate.toolkit == nullptr) return true;
    const auto works_alone = [&](const Row* part, const Row* Choice::* other) {
      const auto [entry, is_new] = m_parts.try_emplace(part);
      if (is_new) {
        Choice alone = candidate;
        alone.*other = nullptr;
        entry->second = passes_check(m_machine, alone, m_rejections);
      }
      return entry->second;
    };
    return works_alone(candidate.toolkit, &Choice::release) && works_alone(candidate.release, &Choice::toolkit);
  }

  const TargetMachine& m_machine;
  Rejections& m_rejections;
  std::vector<Choice> m_candidates;
  std::map<const Row*, bool> m_parts;
  std::map<std::size_t, bool> m_judged;
  std::vector<Choice> m_picked;
};

bool any_choice(const Choice& /*choice*/) { return true; }

/// Picks the newest wheel that works with the installed driver and Python, then the newest wheel of all.
void pick_wheels(Shortlist& list) {
  if (!list.pick([](const Choice& choice) { return choice.keeps_driver && choice.keeps_python; })) {
    list.pick([](const Choice& choice) { return choice.keeps_driver; });
  }
  list.pick(any_choice);
}

/// Picks the newest pair that PyTorch tests, the newest of all, and the newest that keeps the driver and toolkit.
void pick_sources(Shortlist& list) {
  list.pick([](const Choice& choice) { return choice.is_official; });
  if (!list.pick(any_choice)) return;
  if (!list.pick([](const Choice& choice) { return choice.keeps_driver && choice.keeps_toolkit; })) {
    list.pick([](const Choice& choice) { return choice.keeps_driver; });
  }
  if (list.picked().size() > 1) return;
  const Row* first = list.picked().front().release;
  list.pick([&](const Choice& choice) { return choice.release < first; });
}

/// Picks the newest torch that is known to build with JetPack's own Python. If only one JetPack is possible, also picks
/// the newest torch of all.
void pick_jetson_sources(Shortlist& list, const Row& jetpack, bool is_only_machine) {
  const auto is_known = [&](const Choice& choice) {
    return choice.keeps_python && !std::is_gt(compare_versions(choice.torch, jetpack.text("torch_known")));
  };
  if (!list.pick(is_known) || is_only_machine) list.pick(any_choice);
}

}  // namespace

Plans search_plans(const Problems& problems, const PlanRequest& request, Rejections& rejections) {
  Plans plans;
  const auto machines = machines_for(problems, request, rejections);
  // Source builds are checked first, because the reasons for rejecting them say more than "no wheel exists".
  for (const auto kind : {PlanKind::source, PlanKind::wheel}) {
    Plans found;
    for (const auto& machine : machines) {
      Shortlist list(machine, kind, rejections);
      if (kind == PlanKind::wheel) {
        pick_wheels(list);
      } else if (machine.jetpack != nullptr) {
        pick_jetson_sources(list, *machine.jetpack, machines.size() == 1);
      } else {
        pick_sources(list);
      }
      for (const auto& choice : list.picked()) found.push_back(describe(machine, choice));
    }
    plans.insert(plans.begin(), found.begin(), found.end());
  }
  return plans;
}

}  // namespace torchmake
