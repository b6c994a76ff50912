#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/explain/explainer.hpp"
#include "core/report/json.hpp"
#include "log_view.hpp"

namespace torchmake {

/// What src/cli/ is to the program, this is to the page: it calls the core and returns JSON. It holds one log.
/// Every call throws InputError for bad input.
class Answers {
 public:
  /// "ask" names the question: ready, begin, finish, explain, lines, plan or problems.
  Json ask(const Json& question);
  /// The log's next bytes, between `begin` and `finish`.
  Json feed(std::string_view bytes);

 private:
  void begin(const std::string& name);
  void release_start();
  void finish();
  Json explain(const std::string& shell) const;
  std::optional<Facts> pasted_machine() const;

  Explainer m_explainer{builtin_problems(), {}};
  std::string m_name;
  std::optional<std::string> m_start;  ///< Held back until there is enough of it to tell text from binary.
  std::size_t m_size = 0;
  LogView m_log;
  Explanation m_explanation;
};

}  // namespace torchmake
