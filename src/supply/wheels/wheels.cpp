#include "supply/wheels/wheels.hpp"

#include <fmt/chrono.h>

#include "core/check/binary.hpp"
#include "core/knowledge/problem.hpp"
#include "core/model/error.hpp"
#include "host/binary/binary.hpp"
#include "sys/input.hpp"

namespace torchmake {

fs::path keep_wheel(const fs::path& wheel, const fs::path& folder) {
  const fs::path kept = folder / wheel.filename();
  fs::create_directories(folder);
  if (const auto made_at = changed_at(kept)) {
    const auto time = fmt::localtime(static_cast<std::time_t>(*made_at / 1'000'000'000));
    fs::path earlier = folder / "earlier" / fmt::format("{:%Y-%m-%d_%H.%M.%S}", time);
    while (is_file(earlier / wheel.filename())) earlier += "+";
    fs::create_directories(earlier);
    fs::rename(kept, earlier / wheel.filename());
  }
  std::error_code other_disk;
  fs::rename(wheel, kept, other_disk);
  if (other_disk) {
    const TemporaryFolder draft(folder);
    fs::copy_file(wheel, draft.path() / "wheel");
    fs::rename(draft.path() / "wheel", kept);
  }
  return kept;
}

bool holds_compiled_module(const fs::path& wheel) {
  Input archive(wheel);
  while (const auto name = archive.next_file()) {
    if (name->ends_with(".so")) return true;
  }
  return false;
}

Strings published_wheel(const Recipe& recipe, const std::string& version, const Facts& machine) {
  const Facts facts = recipe_facts(machine, version);
  if (!recipe.wheels || version.empty() || !facts.has("torch.tag")) return {};
  const std::string requirement = fmt::format("{}=={}", recipe.name, version);
  const auto address = fill_in(recipe.wheels->url + recipe.wheels->index + recipe.wheels->links, facts);
  if (!address) return {};
  if (!recipe.wheels->url.empty()) return {*address};
  if (!recipe.wheels->index.empty()) return {requirement, "--index-url", *address};
  if (!recipe.wheels->links.empty()) return {requirement, "--no-index", "--find-links", *address};
  return {requirement};
}

void require_gpu_code(const fs::path& wheel, const Archs& gpus) {
  const Binary binary = read_binary(wheel);
  for (const auto& gpu : gpus) {
    const GpuVerdict verdict = judge_binary(binary, {gpu.major, gpu.minor});
    if (verdict.runs == Runs::never || verdict.runs == Runs::without_gpu_code)
      throw SystemError(fmt::format("it has no code for {}", gpu.text()));
  }
}

}  // namespace torchmake
