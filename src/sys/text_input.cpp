#include "sys/text_input.hpp"

#include <fmt/core.h>

#include "core/explain/explainer.hpp"
#include "core/model/error.hpp"
#include "sys/input.hpp"

namespace torchmake {

void read_logs(const std::string& path, const std::function<void(const std::string&)>& begin,
               const std::function<void(std::string_view)>& feed) {
  Input input(path);
  std::string refusal = fmt::format("{} is empty", input.name());
  bool has_text = false;
  while (const auto name = input.next_file()) {
    std::string_view chunk = input.next_chunk();
    if (const auto reason = why_not_text(chunk)) {
      refusal = fmt::format("{} {}", *name, *reason);
      continue;
    }
    has_text = true;
    begin(*name);
    for (; !chunk.empty(); chunk = input.next_chunk()) feed(chunk);
  }
  if (!has_text) throw InputError(refusal);
}

Findings causes_in_log(const fs::path& log, const Facts& facts) {
  // On a full disk, tools fail on each other's truncated files, and their messages mislead.
  constexpr std::uintmax_t k_least_free_bytes = std::uintmax_t{1} << 20U;
  if (std::error_code unknown; fs::space(log, unknown).available < k_least_free_bytes)
    return {make_finding(builtin_problem("disk-full"), facts, Confidence::likely)};
  Explainer explainer(builtin_problems(), facts);
  Input input(log);
  input.next_file();
  explainer.begin(log);
  for (auto chunk = input.next_chunk(); !chunk.empty(); chunk = input.next_chunk()) explainer.feed(chunk);
  Findings findings = explainer.finish().findings;
  // This log is complete, so advice on how to capture a full log would mislead.
  std::erase_if(findings, [](const Finding& finding) { return finding.family == "incomplete-log"; });
  return findings;
}

void read_lines(const std::string& path, const LineReader::Sink& sink) {
  LineReader reader(sink);
  read_logs(
      path,
      [&](const std::string&) {
        reader.finish();
        reader = LineReader(sink);
      },
      [&](std::string_view bytes) { reader.feed(bytes); });
  reader.finish();
}

}  // namespace torchmake
