#include "core/knowledge/processor.hpp"

#include "core/knowledge/tables.hpp"

namespace torchmake {
namespace {

const Rows& processor_rows() {
  static const Rows k_rows = embedded_rows("data/facts/processor.toml");
  return k_rows;
}

}  // namespace

Strings compiler_features(const Strings& flags) {
  Strings features;
  for (const Row& row : processor_rows()) {
    for (const auto& entry : row.list("features")) {
      const std::string name = split(entry, "=").front();
      if (contains(flags, name)) add_once(features, name);
    }
  }
  return features;
}

Strings processor_flags(std::string_view cpu, const Strings& features) {
  const Row* row = row_with(processor_rows(), "cpu", cpu);
  if (row == nullptr) return {};
  Strings flags = {row->text("base")};
  for (const auto& entry : row->list("features")) {
    const Strings names = split(entry, "=");
    if (contains(features, names.front())) flags.push_back(row->text("prefix") + names.back());
  }
  return row->has("joined") ? Strings{join(flags, "")} : flags;
}

Strings without_native(const Strings& command, const Strings& flags) {
  if (flags.empty()) return command;
  Strings result;
  for (const auto& original : command) {
    const std::string word =
        replace_all(replace_all(original, "-mtune=native", "-mtune=generic"), "-mcpu=native", "-march=native");
    const bool is_passed_on =
        !result.empty() && (result.back() == "-Xcompiler" || result.back() == "--compiler-options");
    if (word == "-march=native" && !is_passed_on) {
      append(result, flags);
    } else if (is_passed_on || word.starts_with("-Xcompiler") || word.starts_with("--compiler-options")) {
      // nvcc splits such a list at commas, but not inside quotes, which it leaves to a shell.
      const bool is_quoted = word.find_first_of("'\"") != std::string::npos;
      std::string list = word;
      for (const char* native : {"'-march=native'", "\"-march=native\""})
        list = replace_all(list, native, join(flags, ","));
      result.push_back(replace_all(list, "-march=native", join(flags, is_quoted ? " " : ",")));
    } else {
      result.push_back(original == "-mtune=native" ? word : original);
    }
  }
  return result;
}

}  // namespace torchmake
