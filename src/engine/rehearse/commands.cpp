#include <re2/re2.h>

#include <algorithm>

#include "engine/rehearse/graph.hpp"
#include "sys/event_loop.hpp"

namespace torchmake {

std::vector<Output> run_together(const std::vector<Command>& commands, std::size_t jobs) {
  std::vector<Output> outputs(commands.size());
  if (commands.empty()) return outputs;
  EventLoop loop;
  std::size_t started = 0;
  std::size_t ended = 0;
  std::function<void()> start_next = [&] {
    if (started == commands.size()) return;
    Output* output = &outputs[started];
    loop.spawn({.command = commands[started++],
                .on_out = [output](std::string_view text) { output->out += text; },
                .on_err = [output](std::string_view text) { output->err += text; },
                .on_exit =
                    [&, output](int status) {
                      output->status = status;
                      ++ended == commands.size() ? loop.stop() : start_next();
                    }});
  };
  for (std::size_t job = 0; job < std::min(jobs, commands.size()); ++job) start_next();
  loop.run();
  return outputs;
}

std::optional<std::string> file_said_missing(const std::string& messages) {
  static const LazyRE2 k_library = {R"((?:find (?:library )?-l|library not found: )([\w.+-]+))"};
  static const LazyRE2 k_file = {R"(([\w+-]+\.[\w.+-]+)\W{0,3}(?:: No such file| file not found|: not found))"};
  static const LazyRE2 k_any = {
      "(?i)no such file|not found|(?:cannot|could not|can't|unable to) (?:find|open)|not exist"};
  std::string name;
  if (RE2::PartialMatch(messages, *k_library, &name)) return "lib" + name + ".";
  if (RE2::PartialMatch(messages, *k_file, &name) || RE2::PartialMatch(messages, *k_any)) return name;
  return std::nullopt;
}

}  // namespace torchmake
