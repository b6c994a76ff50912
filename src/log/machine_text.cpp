#include "log/machine_text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <optional>
#include <sstream>

#include "model/error.hpp"
#include "model/text.hpp"

namespace torchmake {
namespace {

constexpr int k_snapshot_format = 1;
constexpr std::size_t k_longest_snapshot = std::size_t{1} << 20;  // A real one has about 10 KB.

Facts facts_of_snapshot(const nlohmann::json& snapshot) {
  if (const int format = snapshot.at("format"); format > k_snapshot_format) {
    throw InputError(
        fmt::format("the snapshot has format {}, and this torchmake reads up to format {}: upgrade torchmake", format,
                    k_snapshot_format));
  }
  Facts facts;
  for (const auto& [key, fact] : snapshot.at("facts").get_ref<const nlohmann::json::object_t&>()) {
    facts.set(key, trim(fact.at("value").get<std::string>()), fact.value("from", "the snapshot"));
  }
  return facts;
}

/// The snapshot in `text`, which may have been posted with words around it.
std::optional<Facts> find_snapshot(const std::string& text, const std::string& name) {
  static const LazyRE2 k_start = {R"re((?s)(\{\s*"(?:format"\s*:\s*(?:\d|[^,]*,\s*"facts")|facts"\s*:).*))re"};
  std::string rest;
  if (!RE2::PartialMatch(text, *k_start, &rest)) return std::nullopt;
  try {
    nlohmann::json snapshot;
    std::istringstream(rest) >> snapshot;
    return facts_of_snapshot(snapshot);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view why = error.what();
    throw InputError(fmt::format("{} is a damaged snapshot; make it again with `torchmake env --json` ({})", name,
                                 why.substr(why.find(' ') + 1)));
  }
}

}  // namespace

void MachineText::read(const Line& line) {
  m_paste.read(line.text, line.number);
  if (m_start.size() < k_longest_snapshot) m_start.append(line.text).push_back('\n');
}

Facts MachineText::facts(const std::string& name) const {
  if (auto snapshot = find_snapshot(m_start, name)) return *snapshot;
  Facts facts = m_paste.facts();
  if (facts.all().empty() && trim(m_start).starts_with('{')) {
    throw InputError(fmt::format("{} is not a snapshot; make one with `torchmake env --json`", name));
  }
  return facts;
}

}  // namespace torchmake
