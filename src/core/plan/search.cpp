// There are about thirty releases and thirty toolkits, and the first that holds is wanted, so no solver is needed.

#include "core/knowledge/tables.hpp"
#include "core/plan/choice.hpp"

namespace torchmake {
namespace {

using Wish = std::function<bool(const Choice&)>;

/// One machine's candidates of one kind. Each is judged at most once, when a wish first reaches it.
class Shortlist {
 public:
  Shortlist(const TargetMachine& machine, PlanKind kind, Refusals& refusals)
      : m_machine(machine), m_refusals(refusals), m_candidates(candidates(machine, kind, refusals)) {}

  /// Picks the best candidate that holds and meets the wish, unless it is picked already. False if there is none.
  bool pick(const Wish& wish) {
    for (std::size_t i = 0; i < m_candidates.size(); ++i) {
      if (!wish(m_candidates[i]) || !parts_hold(m_candidates[i])) continue;
      if (!m_judged.contains(i)) {
        const auto choice = complete(m_machine, m_candidates[i], m_refusals);
        m_judged[i] = choice.has_value();
        if (choice) m_picked.push_back(*choice);
      }
      if (m_judged[i]) return true;
    }
    return false;
  }

  const std::vector<Choice>& picked() const { return m_picked; }

 private:
  /// A toolkit or a release that cannot serve the machine is ruled out once, not in each pair.
  bool parts_hold(const Choice& candidate) {
    if (candidate.kind == PlanKind::wheel || candidate.toolkit == nullptr) return true;
    const auto holds_alone = [&](const Row* part, const Row* Choice::* other) {
      const auto [entry, is_new] = m_parts.try_emplace(part);
      if (is_new) {
        Choice alone = candidate;
        alone.*other = nullptr;
        entry->second = settle(m_machine, alone, m_refusals);
      }
      return entry->second;
    };
    return holds_alone(candidate.toolkit, &Choice::release) && holds_alone(candidate.release, &Choice::toolkit);
  }

  const TargetMachine& m_machine;
  Refusals& m_refusals;
  std::vector<Choice> m_candidates;
  std::map<const Row*, bool> m_parts;
  std::map<std::size_t, bool> m_judged;
  std::vector<Choice> m_picked;
};

bool any_choice(const Choice& /*choice*/) { return true; }

/// The newest that installs as things are, then the newest of all.
void pick_wheels(Shortlist& list) {
  if (!list.pick([](const Choice& choice) { return choice.keeps_driver && choice.keeps_python; })) {
    list.pick([](const Choice& choice) { return choice.keeps_driver; });
  }
  list.pick(any_choice);
}

/// The newest pair that PyTorch tests, the newest of all, and the newest that needs no other driver or toolkit.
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

/// The newest that is known to build there with JetPack's own Python. On the user's own JetPack, the newest of all too.
void pick_jetson_sources(Shortlist& list, const Row& jetpack, bool is_only_machine) {
  const auto is_known = [&](const Choice& choice) {
    return choice.keeps_python && !std::is_gt(compare_versions(choice.torch, jetpack.text("torch_known")));
  };
  if (!list.pick(is_known) || is_only_machine) list.pick(any_choice);
}

}  // namespace

Plans search_plans(const Problems& problems, const PlanRequest& request, Refusals& refusals) {
  Plans plans;
  const auto machines = machines_for(problems, request, refusals);
  // Sources are judged first, since their refusals say more than the absence of a wheel does.
  for (const auto kind : {PlanKind::source, PlanKind::wheel}) {
    Plans found;
    for (const auto& machine : machines) {
      Shortlist list(machine, kind, refusals);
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
