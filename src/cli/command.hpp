#pragma once

#include <CLI/CLI.hpp>

#include <functional>
#include <string>

#include "core/report/json.hpp"
#include "workflow/commands.hpp"

namespace torchmake {

/// The options that every command takes.
struct CommonOptions {
  std::string python;
  bool yes = false;
  Strings after_marker;  ///< The words after "--", as typed: the parser would take "[1,2]" for a list.
};

/// What a command has to say, for every format. One of them is printed.
struct Result {
  int status = 0;
  std::string text;
  Json json = Json::object();
  Findings findings;
  Facts facts;
};

using Runner = std::function<Result(const CommonOptions&)>;

/// The findings in every form, with status 1 if one is an error.
Result findings_result(const Findings& findings, const Facts& facts);

/// What `build` prints at its end: each build's tests and findings, and after several builds a table.
Result batch_result(const BatchOutcome& batch, bool dry_run);

// A verification's tests, as `build` and `verify` both print them.
std::string tests_text(const std::vector<TestResult>& tests);
Json tests_json(const std::vector<TestResult>& tests);

void add_problems_option(CLI::App& command, Strings& folders);

// Each declares its options on its own subcommand, and returns what runs it. Help and completion read an option's
// type name: "FILE" and "DIR" are paths, "ID" is a problem's, and "this|that" lists the choices.
Runner define_build(CLI::App& command);
Runner define_check(CLI::App& command);
Runner define_explain(CLI::App& command);
Runner define_plan(CLI::App& command);
Runner define_env(CLI::App& command);
Runner define_inspect(CLI::App& command);
Runner define_verify(CLI::App& command);
Runner define_clean(CLI::App& command);
Runner define_run(CLI::App& command);
Runner define_toolchains(CLI::App& command);
Runner define_problems(CLI::App& command);
Runner define_completions(CLI::App& command);
Runner define_help(CLI::App& command);

}  // namespace torchmake
