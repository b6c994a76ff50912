#pragma once

#include <optional>
#include <string>

#include "core/model/facts.hpp"
#include "sys/files.hpp"
#include "sys/lock.hpp"
#include "sys/process.hpp"

namespace torchmake {

/// Creates conda environments with the user's micromamba, mamba or conda, or else with a downloaded micromamba.
class CondaInstaller {
 public:
  /// `store` is the folder of the private toolchains.
  CondaInstaller(fs::path store, const Facts& machine, Variables environment);

  /// "with micromamba", plus its download address if it is not installed. Throws SystemError if there is no download.
  std::string description() const;
  bool needs_download() const { return !m_program; }

  /// Installs the packages in a new folder, writing nothing outside the store. Throws SystemError with the reason.
  void create(const fs::path& prefix, const Strings& packages, const FileLock& lock);

 private:
  std::string release_url() const;
  void download(const FileLock& lock);

  fs::path m_store;
  std::string m_python;
  Variables m_environment;
  std::optional<fs::path> m_program;
};

}  // namespace torchmake
