// A known failure, as written in data/problems/. docs/problems.md gives each field's meaning.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/knowledge/embedded.hpp"
#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

enum class Operator { equal, not_equal, less, less_or_equal, greater, greater_or_equal };

struct Comparison {
  std::string fact;
  Operator op = Operator::equal;
  std::string value;  ///< May name facts.
};

using Condition = std::vector<Comparison>;

struct Signature {
  std::string match;
  Strings gives;
  std::string with;
  std::string unless;
  Confidence confidence = Confidence::likely;
  bool fallback = false;
};

/// A fix whose texts still name facts.
struct FixTemplate {
  Condition when;
  Fix fix;
};

struct Example {
  std::string log;
  Facts facts;
  bool found = true;
  std::string fix_has;
};

struct Problem {
  std::string id;
  std::string family;
  Severity severity = Severity::error;
  Confidence predicted = Confidence::likely;
  std::string summary;
  std::string detail;
  std::string source;
  std::string trial;
  Condition when;
  Condition only;
  std::vector<Signature> signatures;
  std::vector<FixTemplate> fixes;
  std::vector<Example> examples;
  Strings facts;  ///< Every fact that it names. Filled only when the examples are kept.
};

using Problems = std::vector<Problem>;

/// Throws InputError, naming the line, for anything that docs/problems.md does not allow.
Problems parse_problems(const TextFile& file);

/// Examples are a third of the text, and parsing it is most of a short run.
enum class Examples { skipped, kept };

/// Those in data/problems/.
Problems read_builtin_problems(Examples examples);

/// The same without their examples, parsed on first use.
const Problems& builtin_problems();

/// The built-in problem that code reports under this id. It must exist.
const Problem& builtin_problem(std::string_view id);

/// The finding for a built-in problem that a command has met. Its texts name each of the `details` as `{match.NAME}`.
Finding known_finding(std::string_view id, const Variables& details = {}, Facts facts = {});

/// Unknown if it names an unknown fact, or orders what is no version.
std::optional<bool> holds(const Comparison& comparison, const Facts& facts);

/// False if any comparison is false; otherwise unknown if any cannot be judged.
std::optional<bool> holds(const Condition& condition, const Facts& facts);

/// The facts that the condition reads, on either side, without repeats.
Strings facts_named(const Condition& condition);
/// The facts that a text names as `{key}`.
Strings facts_named(std::string_view text);

/// `text` with facts put in for `{key}` and `{key|words}`; nothing if it needs an unknown one.
std::optional<std::string> fill_in(std::string_view text, const Facts& facts);

/// A build variable's value as PyTorch reads it ("1", "ON", "no"); nothing if it is no switch.
std::optional<bool> parse_switch(std::string_view value);

/// The problem as a finding without evidence: facts put into its texts, and only the fixes that apply.
Finding make_finding(const Problem& problem, const Facts& facts, Confidence confidence);

}  // namespace torchmake
