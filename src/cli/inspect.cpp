#include <fmt/core.h>

#include "cli/command.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/model/error.hpp"
#include "core/report/binary.hpp"
#include "host/binary/binary.hpp"

namespace torchmake {
namespace {

struct InspectOptions {
  Strings files;
  Strings gpus;
};

Result inspect_files(const InspectOptions& options) {
  Archs gpus;
  for (const auto& name : options.gpus) {
    const Archs named = resolve_archs(name);
    if (named.empty()) throw InputError(fmt::format("--gpu '{}' names no NVIDIA GPU", name));
    for (const Arch& gpu : named) gpus.push_back({gpu.major, gpu.minor});
  }
  Result result;
  for (const auto& file : options.files) {
    const Binary binary = read_binary(file);
    std::vector<GpuVerdict> verdicts;
    for (const Arch& gpu : gpus) {
      verdicts.push_back(judge_binary(binary, gpu));
      if (verdicts.back().runs == Runs::never) result.status = 1;
    }
    result.text += (result.text.empty() ? "" : "\n") + binary_text(binary, verdicts);
    result.json["files"].push_back(binary_json(binary, verdicts));
  }
  return result;
}

}  // namespace

Runner define_inspect(CLI::App& command) {
  const auto options = std::make_shared<InspectOptions>();
  command.add_option("FILE", options->files, "Objects, archives, shared libraries or wheels")->required();
  command.add_option("--gpu", options->gpus, "Say whether the files run on this GPU; may be repeated")
      ->type_name("NAME|CC")
      ->allow_extra_args(false);
  return [options](const CommonOptions&) { return inspect_files(*options); };
}

}  // namespace torchmake
