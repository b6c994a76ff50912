#pragma once

#include <map>
#include <string>
#include <string_view>

namespace torchmake {

/// Hides user names, host names and tokens in text that is meant for posting.
class Anonymiser {
 public:
  /// Records the names in home folders and in `user@host`, so that hide() replaces them everywhere.
  void learn(std::string_view text);
  std::string hide(std::string text) const;

 private:
  std::map<std::string, std::string> m_names;  ///< Maps each name to its replacement.
};

}  // namespace torchmake
