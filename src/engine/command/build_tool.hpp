#pragma once

#include "sys/process.hpp"

namespace torchmake {

/// A call of Ninja or Make.
struct BuildToolCall {
  explicit BuildToolCall(Command given);

  /// The same call, with this job count.
  Strings with_jobs(int count) const;
  /// The same call, with its own job count unless that is above `most`.
  Strings with_at_most_jobs(int most) const;
  /// The same call of Ninja, on another file.
  Strings with_manifest(const fs::path& file) const;
  /// A call of the same Ninja, in the same folder and on the same file, with other arguments.
  Command query(const Strings& arguments) const;

  Command command;
  bool is_ninja = false;
  bool builds = true;  ///< False for a query, such as --version or a dry run.
  fs::path folder;     ///< Where it builds, after -C.
  std::string manifest = "build.ninja";

 private:
  Strings without(char letter) const;

  /// An option with a value, as its letter and the words of the command that it takes up.
  struct Option {
    char letter;
    std::size_t first;
    std::size_t last;
  };

  std::vector<Option> m_options;
  std::optional<long long> m_jobs;  ///< 0 means no limit.
};

}  // namespace torchmake
