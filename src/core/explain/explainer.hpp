#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/knowledge/problem.hpp"
#include "core/log/lines.hpp"

namespace torchmake {

struct Explanation {
  Findings findings;  ///< The root cause first.
  Facts facts;        ///< The facts that were given, read from the logs or derived.
};

/// Explains logs of any size, in bounded memory. The problems must outlive the Explainer.
class Explainer {
 public:
  /// The `known` facts take priority over facts that are read from the logs.
  Explainer(const Problems& problems, Facts known);
  ~Explainer();
  Explainer(const Explainer&) = delete;
  Explainer& operator=(const Explainer&) = delete;

  /// Ends the previous log and starts a new log. `name` appears in evidence, and `watch` is called for each line.
  void begin(std::string name, LineReader::Sink watch = {});
  /// The log's next bytes, in chunks of any size.
  void feed(std::string_view bytes);
  Explanation finish();

  /// Discards what was read, so that another log can be explained. This is cheaper than a new Explainer.
  void restart(Facts known);

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace torchmake
