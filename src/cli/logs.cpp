#include "cli/logs.hpp"

#include <fmt/core.h>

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
