#include <fmt/format.h>

#include "core/knowledge/gpus.hpp"
#include "core/log/machine_text.hpp"
#include "core/model/error.hpp"
#include "host/machine/machine.hpp"
#include "sys/environment.hpp"
#include "sys/text_input.hpp"

namespace torchmake {
namespace {

Facts facts_of_gpu_name(const std::string& name) {
  Facts node;
  if (const auto models = identify_gpu(name); models.size() == 1 && !models.front().target.empty()) {
    node.set("gpu.0.target", models.front().target, "--for");
    return node;
  }
  std::size_t index = 0;
  for (const Arch& gpu : resolve_archs(name)) {
    node.set(fmt::format("gpu.{}.capability", index++), Arch{gpu.major, gpu.minor}.text(), "--for");
  }
  return node;
}

}  // namespace

Facts machine_facts(const std::string& python, const std::string& from) {
  if (from.empty()) return probe_machine({.python = python, .environment = current_environment()});
  MachineText text;
  read_lines(from, [&](const Line& line) { text.read(line); });
  return text.facts(from);
}

Facts read_node(const std::string& name) {
  std::error_code unseen;
  const bool is_path = name == "-" || fs::exists(name, unseen) || name.starts_with('/') || name.ends_with(".json");
  Facts node = is_path ? machine_facts("", name) : facts_of_gpu_name(name);
  if (node.all().empty()) {
    throw InputError(fmt::format("--for '{}' says nothing about a machine: run `torchmake env --json` on it", name));
  }
  node.erase_under("node.");
  node.set("node.name", is_path ? fs::path(name).filename().string() : name, "--for");
  return node;
}

}  // namespace torchmake
