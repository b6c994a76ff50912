#include "rehearse/commands.hpp"

#include <re2/re2.h>

#include <utility>

#include "sys/event_loop.hpp"

namespace torchmake {

std::optional<std::vector<Strings>> simple_commands(std::string_view line) {
  std::vector<Strings> commands(1);
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const char next = i + 1 < line.size() ? line[i + 1] : ' ';
    if (quote == 0 && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (quote == 0 && c == '&' && next == '&') {
      commands.emplace_back();
      in_word = false;
      ++i;
      continue;
    }
    const std::string_view special = quote == 0 ? "$`|&;<>()*" : quote == '"' ? "$`" : "";
    if (special.find(c) != std::string_view::npos) return std::nullopt;
    if (!std::exchange(in_word, true)) commands.back().emplace_back();
    std::string& word = commands.back().back();
    if (c == '\\' && (quote == 0 || (quote == '"' && contains("$`\"\\", {&next, 1})))) {
      word += next;
      ++i;
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      word += c;
    }
  }
  return commands;
}

Strings without_launchers(Strings words) {
  static const LazyRE2 k_launcher = {"(?:.*/)?(?:launch|s?ccache|distcc|icecc|buildcache)"};
  while (words.size() > 1 && RE2::FullMatch(words.front(), *k_launcher)) words.erase(words.begin());
  return words;
}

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
