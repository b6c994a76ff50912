#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/knowledge/problem.hpp"
#include "core/log/lines.hpp"

namespace torchmake {

struct Explanation {
  Findings findings;  ///< The root cause first.
  Facts facts;        ///< Those known, read and derived.
};

/// Explains logs of any size, in bounded memory. The problems must outlive it.
class Explainer {
 public:
  /// The `known` facts outrank those that the logs give.
  Explainer(const Problems& problems, Facts known);
  ~Explainer();
  Explainer(const Explainer&) = delete;
  Explainer& operator=(const Explainer&) = delete;

  /// Starts a log, and ends the one before. Evidence carries its name. `watch` is shown each of its lines.
  void begin(std::string name, LineReader::Sink watch = {});
  /// The log's next bytes, in chunks of any size.
  void feed(std::string_view bytes);
  Explanation finish();

  /// Forgets what was read, to explain something else. Cheaper than a new Explainer.
  void restart(Facts known);

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace torchmake
