#include "engine/inputs/input_tracker.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <numeric>
#include <span>

#include "core/model/words.hpp"
#include "core/report/json.hpp"
#include "engine/command/ninja_file.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

Strings listed_headers_of(const CompileInputs& inputs) {
  return DependencyFile::parse(read_file(inputs.dependency_file).value_or("")).inputs;
}

std::string ninja_tool_output(const BuildToolCall& ninja, const Strings& tool) {
  return capture(ninja.query(concatenated({"-t"}, tool)), std::chrono::minutes(5)).out;
}

/// Reads `ninja -t deps`, which prints "OBJECT: #deps 2, deps mtime 5 (VALID)" and then an indented line for each file.
/// Ninja also calls a list valid if an older file has taken the object's place, so the times are compared here.
std::map<std::string, Strings> valid_dependencies(const std::string& printed, const fs::path& folder) {
  static const LazyRE2 k_heading = {R"((.*): #deps \d+, deps mtime (\d+) \(VALID\))", RE2::Latin1};
  std::map<std::string, Strings> lists;
  Strings* list = nullptr;
  for (const auto& line : split(printed, "\n")) {
    if (!line.starts_with("    ")) {
      std::string name;
      std::int64_t made_at = 0;
      const bool is_valid = RE2::FullMatch(line, *k_heading, &name, &made_at);
      const std::int64_t written_at = is_valid ? changed_at(folder / name).value_or(0) : 0;
      // Before 1.9, Ninja counts whole seconds.
      list = is_valid && (made_at == written_at || made_at == written_at / 1'000'000'000) ? &lists[name] : nullptr;
    } else if (list != nullptr) {
      list->push_back(line.substr(4));
    }
  }
  return lists;
}

/// The latest ctime of a file and of the links that lead to it, such as /usr/local/cuda.
std::int64_t reachable_since(const fs::path& file) {
  if (!is_file(file)) return 0;  // This also ends a loop of links.
  fs::path folder;
  for (auto part = file.begin(); part != file.end(); ++part) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(folder / *part, not_a_link);
    if (!not_a_link) {
      const fs::path followed = std::accumulate(std::next(part), file.end(), folder / target, std::divides());
      return std::max(placed_at(folder / *part).value_or(0), reachable_since(followed));
    }
    folder /= *part;
  }
  return placed_at(file).value_or(0);
}

/// Since when the compile's command has run the programs that it runs now.
std::int64_t last_program_change(const CompileInputs& inputs) {
  std::int64_t latest = 0;
  for (const auto& name : inputs.programs)
    latest = std::max(latest, reachable_since(find_program(name, inputs.call.environment.value()).value_or("")));
  return latest;
}

/// An object that Ninja compiled without the launcher, or under a version of torchmake that kept no records.
struct UnrecordedObject {
  std::string name;
  CompileInputs inputs;
  bool lacks_system_headers = false;
};

std::vector<UnrecordedObject> unrecorded_objects(const BuildToolCall& call,
                                                 const std::unordered_set<std::string>& names) {
  std::vector<UnrecordedObject> objects;
  const Json steps = Json::parse(ninja_tool_output(call, {"compdb"}), nullptr, false);
  for (const auto& step : steps.is_array() ? steps : Json::array()) {
    const std::string name = step.value("output", "");
    if (!names.contains(name)) continue;
    for (const auto& words : simple_commands(step.value("command", "")).value_or(std::vector<Strings>{})) {
      auto inputs =
          words.empty() ? std::nullopt : inputs_of({without_launchers(words), call.command.environment, call.folder});
      if (!inputs || inputs->object != (call.folder / name).lexically_normal()) continue;
      objects.push_back({name, std::move(*inputs), contains(words, "-MMD")});
    }
  }
  return objects;
}

/// The command that prints every header that a compile would read now.
Command header_question(const CompileInputs& inputs) {
  const CompileCommand& compile = inputs.compile.value();
  Strings words = concatenated({compile.compiler}, compile.flags);
  for (const auto& header : compile.forced_headers) append(words, {"-include", header});
  return {concatenated(words, {"-M", compile.source}), inputs.call.environment, compile.folder};
}

}  // namespace

ObjectRecord InputTracker::describe(const CompileInputs& inputs, const Strings& files) {
  ObjectRecord record;
  for (const auto& program : inputs.programs) record.programs.push_back(m_index.id(program));
  for (const auto& folder : m_search_paths.of(inputs)) record.search.push_back(m_index.resolve("/", folder));
  for (const auto& name : files) record.files.push_back(m_index.resolve(inputs.call.folder, name));
  std::ranges::sort(record.files);
  record.files.erase(std::unique(record.files.begin(), record.files.end()), record.files.end());
  return record;
}

std::string InputTracker::digest(const ObjectRecord& record, const Fingerprint& print,
                                 const Variables& environment) const {
  std::string text =
      fmt::format("{} {} {}", print.contents, print.alternatives, compiler_variables(environment, record.is_link()));
  for (const FileId name : record.programs) {
    const auto found = find_program(m_index.path(name), environment);
    const fs::path program = found ? real_path(*found) : fs::path();
    std::error_code absent;
    text +=
        fmt::format("\n{} {} {}", program.string(), fs::file_size(program, absent), changed_at(program).value_or(0));
  }
  return text_hash(text);
}

Fingerprint InputTracker::fingerprint(const CompileInputs& inputs, std::int64_t requested_at) {
  m_index.refresh(requested_at);
  const Strings headers = listed_headers_of(inputs);
  const ObjectRecord record = describe(inputs, headers);
  Fingerprint print = m_index.fingerprint(record.files, record.search);
  print.is_complete = print.is_complete && !headers.empty();
  return print;
}

std::string InputTracker::stamp(const CompileInputs& inputs, const Strings& headers, std::int64_t as_of) {
  m_index.refresh(as_of);
  const ObjectRecord record = describe(inputs, headers);
  const Fingerprint print = m_index.fingerprint(record.files, record.search);
  return digest(record, print, inputs.call.environment.value()) + std::to_string(print.last_change);
}

void InputTracker::record(const CompileInputs& inputs, std::int64_t requested_at) {
  fs::path folder = inputs.call.folder;
  while (!m_ledgers.contains(folder) && folder.has_relative_path()) folder = folder.parent_path();
  const auto written_at = changed_at(inputs.object);
  if (!m_ledgers.contains(folder) || !written_at || !is_file(inputs.object)) return;
  m_index.refresh(requested_at);
  const Strings headers = listed_headers_of(inputs);
  // Ninja writes a response file just before a step, deletes it afterwards, and notices by itself when its text
  // changes.
  Strings named = inputs.named_files;
  std::erase_if(named, [&](const std::string& name) {
    return name.ends_with(".rsp") && changed_at(inputs.call.folder / name) >= m_called_at.at(folder);
  });
  ObjectRecord record = describe(inputs, concatenated(headers, named));
  record.written_at = *written_at;
  if (!inputs.is_link) record.hash = hash_if_readable(inputs.object).value_or("unreadable");
  const Fingerprint print = m_index.fingerprint(record.files, record.search);
  const bool is_listed = !inputs.reads_headers || (inputs.lists_every_header && !headers.empty());
  // If a file changed during the compile, it is not known which version the compiler read.
  if (is_listed && print.is_complete && print.last_change <= requested_at)
    record.digest = digest(record, print, inputs.call.environment.value());
  const FileId object = m_index.id(inputs.object);
  m_compiled.insert(object);
  m_ledgers.at(folder).add(object, std::move(record));
}

std::size_t InputTracker::remove_outdated(const BuildToolCall& call, std::size_t jobs) {
  m_index.refresh(file_clock());
  // Another process may have added records since this folder was last built.
  m_ledgers.erase(call.folder);
  const fs::path file = m_store / text_hash(call.folder.string());
  const auto recorded_at = changed_at(file);
  Ledger& ledger = m_ledgers.try_emplace(call.folder, file, m_index).first->second;
  m_called_at[call.folder] = file_clock();
  std::unordered_set<FileId> unrecorded;
  std::unordered_set<FileId> outdated;
  std::error_code ignored;
  for (const auto& [id, record] : ledger.records()) {
    const fs::path object = m_index.path(id);
    const auto written_at = changed_at(object);
    if (!written_at) continue;
    const bool was_touched = written_at != record.written_at || placed_at(object) > recorded_at;
    if (was_touched && !record.is_link() && hash_if_readable(object) != record.hash) {
      unrecorded.insert(id);
      continue;
    }
    // An object whose inputs are not all known is compiled once in each build.
    const bool is_current = record.digest.empty()
                                ? m_compiled.contains(id)
                                : record.digest == digest(record, m_index.fingerprint(record.files, record.search),
                                                          call.command.environment.value());
    // A library may be in use, so it stays until the link replaces it.
    if (!is_current) (record.is_link() ? unrecorded : outdated).insert(id);
  }
  // Several Ninja files may be run in one folder, and a call makes only its own outputs again.
  if (call.is_ninja && !(outdated.empty() && unrecorded.empty())) {
    std::unordered_set<FileId> own;
    for (const auto& [output, rule] : rules_by_output(call))
      own.insert(m_index.id((call.folder / output).lexically_normal()));
    for (auto* ids : {&outdated, &unrecorded}) std::erase_if(*ids, [&](FileId id) { return !own.contains(id); });
  }
  for (const FileId id : outdated) fs::remove(m_index.path(id), ignored);
  if (call.is_ninja) adopt(ledger, call, jobs, unrecorded);
  // These files are kept, because nothing says who wrote such an object. Their age makes the build tool replace them.
  for (const FileId id : unrecorded) {
    const fs::path object = m_index.path(id);
    const auto age = std::chrono::nanoseconds(changed_at(object).value_or(0)) - std::chrono::seconds(1);
    fs::last_write_time(object, fs::last_write_time(object, ignored) - age, ignored);
  }
  return outdated.size() + unrecorded.size();
}

/// Decides about the objects in Ninja's log that have no record. An object gets a record if it is newer than all that
/// it depends on, by their ctime, which cannot be set back. The others end up in `unrecorded`.
void InputTracker::adopt(Ledger& ledger, const BuildToolCall& call, std::size_t jobs,
                         std::unordered_set<FileId>& unrecorded) {
  std::unordered_set<std::string> names;
  for (const auto& line : split(read_file(call.folder / ".ninja_log").value_or(""), "\n")) {
    const Strings fields = split(line, "\t");
    if (fields.size() < 5 || !fields[3].ends_with(".o")) continue;
    const FileId id = m_index.id((call.folder / fields[3]).lexically_normal());
    const auto record = ledger.records().find(id);
    // Other contents under the recorded time did not come from a later run of Ninja.
    const bool may_be_ninjas = record == ledger.records().end() ||
                               (unrecorded.contains(id) && changed_at(m_index.path(id)) != record->second.written_at);
    if (may_be_ninjas && is_file(m_index.path(id))) names.insert(fields[3]);
  }
  if (names.empty()) return;
  const std::vector<UnrecordedObject> objects = unrecorded_objects(call, names);
  // The lists of a large project take hundreds of megabytes, so they are read in batches.
  constexpr std::size_t k_batch = 200;
  for (std::size_t first = 0; first < objects.size(); first += k_batch) {
    const auto batch = std::span(objects).subspan(first, std::min(k_batch, objects.size() - first));
    Strings tool = {"deps"};
    for (const auto& object : batch) tool.push_back(object.name);
    auto lists = valid_dependencies(ninja_tool_output(call, tool), call.folder);
    const auto must_ask = [&](const UnrecordedObject& object) {
      return object.lacks_system_headers && object.inputs.compile && lists.contains(object.name);
    };
    std::vector<Command> questions;
    for (const auto& object : batch) {
      if (must_ask(object)) questions.push_back(header_question(object.inputs));
    }
    const std::vector<Output> answers = run_together(questions, jobs);
    auto answer = answers.begin();
    for (const auto& object : batch) {
      const auto& [name, inputs, lacks_system_headers] = object;
      const bool was_asked = must_ask(object);
      ObjectRecord record = describe(inputs, concatenated(lists[name], inputs.named_files));
      bool is_listed = !inputs.reads_headers || (!lists[name].empty() && inputs.lists_every_header);
      if (lacks_system_headers) {
        const FileIds listed = record.files;
        if (was_asked)
          record = describe(inputs, concatenated(DependencyFile::parse(answer++->out).inputs, inputs.named_files));
        is_listed = is_listed && was_asked && std::ranges::includes(record.files, listed);
      }
      record.written_at = changed_at(inputs.object).value_or(0);
      const Fingerprint print = m_index.fingerprint(record.files, record.search);
      const FileId id = m_index.id(inputs.object);
      const auto last_change = std::max({print.last_change, print.last_addition, last_program_change(inputs)});
      if (is_listed && print.is_complete && last_change <= record.written_at) {
        record.hash = hash_if_readable(inputs.object).value_or("unreadable");
        record.digest = digest(record, print, call.command.environment.value());
        ledger.add(id, std::move(record));
        unrecorded.erase(id);
      } else {
        unrecorded.insert(id);
      }
    }
  }
}

}  // namespace torchmake
