#include "host/machine/probes.hpp"

#include <re2/re2.h>

namespace torchmake {

Output run_probe(const ProbeRequest& request, Strings arguments) {
  Variables environment = request.environment;
  environment["LC_ALL"] = "C";
  return capture({.arguments = std::move(arguments), .environment = environment}, request.limit);
}

std::string first_match(std::string_view text, std::string_view pattern) {
  std::string group;
  RE2::PartialMatch(text, RE2(std::string("(?m)").append(pattern), RE2::Latin1), &group);
  return group;
}

std::string match_in_file(const fs::path& file, std::string_view pattern) {
  const auto text = read_file(file);
  return text ? first_match(*text, pattern) : "";
}

Facts script_facts(std::string_view output) {
  Facts facts;
  for (const auto& line : split(output, "\n")) {
    // The "fact" prefix separates these lines from whatever a sitecustomize module prints.
    const Strings fields = split(line, "\t");
    if (fields.size() == 4 && fields[0] == "fact") facts.set(fields[1], fields[2], fields[3]);
  }
  return facts;
}

}  // namespace torchmake
