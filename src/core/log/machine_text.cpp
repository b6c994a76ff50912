#include "core/log/machine_text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <sstream>

#include "core/model/error.hpp"
#include "core/model/text.hpp"

namespace torchmake {
namespace {

constexpr int k_snapshot_format = 1;
constexpr std::size_t k_longest_snapshot = std::size_t{1} << 20;  // A real one has about 10 KB.
constexpr std::size_t k_most_snapshot_facts = 4000;

Facts facts_of_snapshot(const nlohmann::json& snapshot, const std::string& name) {
  if (const double format = snapshot.at("format"); format > k_snapshot_format) {
    throw InputError(
        fmt::format("the snapshot has format {:g}, and this torchmake reads up to format {}: upgrade torchmake", format,
                    k_snapshot_format));
  }
  if (snapshot.at("facts").size() > k_most_snapshot_facts) {
    throw InputError(fmt::format("{} has more than {} facts, which is torchmake's limit", name, k_most_snapshot_facts));
  }
  Facts facts;
  for (const auto& [key, fact] : snapshot.at("facts").get_ref<const nlohmann::json::object_t&>()) {
    facts.set(key, trim(fact.at("value").get<std::string>()), fact.value("from", "the snapshot"));
  }
  return facts;
}

/// The snapshot in `text`, which may have been posted with words around it.
std::optional<Facts> find_snapshot(const std::string& text, const std::string& name, bool is_cut) {
  static const LazyRE2 k_start = {R"re((?s)(\{\s*"(?:format"\s*:\s*(?:\d|[^,]*,\s*"facts")|facts"\s*:).*))re"};
  std::string rest;
  if (!RE2::PartialMatch(text, *k_start, &rest)) return std::nullopt;
  try {
    nlohmann::json snapshot;
    std::istringstream(rest) >> snapshot;
    return facts_of_snapshot(snapshot, name);
  } catch (const nlohmann::json::exception& error) {
    if (is_cut) {
      throw InputError(
          fmt::format("{} is damaged, or past torchmake's limit for a snapshot: {} MiB, in lines of {} KiB", name,
                      k_longest_snapshot >> 20, 2 * k_line_end_bytes >> 10));
    }
    const std::string_view why = error.what();
    throw InputError(fmt::format("{} is a damaged snapshot; make it again with `torchmake env --json` ({})", name,
                                 why.substr(why.find(' ') + 1)));
  }
}

}  // namespace

void MachineText::read(const Line& line) {
  m_paste.read(line.text, line.number);
  const bool is_full = m_start.size() >= k_longest_snapshot;
  m_is_cut = m_is_cut || is_full || line.is_cut;
  if (is_full) return;
  // The two ends of a cut line could join into valid JSON with facts missing. The \1 makes the JSON invalid.
  m_start.append(line.is_cut ? line.text.substr(0, line.text.size() / 2) : line.text)
      .append(line.is_cut ? "\1\n" : "\n");
}

Facts MachineText::facts(const std::string& name) const {
  if (auto snapshot = find_snapshot(m_start, name, m_is_cut)) return *snapshot;
  Facts facts = m_paste.facts();
  if (facts.all().empty() && trim(m_start).starts_with('{')) {
    throw InputError(fmt::format("{} is not a snapshot; make one with `torchmake env --json`", name));
  }
  return facts;
}

}  // namespace torchmake
