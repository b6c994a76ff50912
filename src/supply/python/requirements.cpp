#include "supply/python/requirements.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <set>

#include "core/knowledge/recipe.hpp"
#include "core/log/lines.hpp"
#include "core/model/error.hpp"
#include "host/checkout/checkout.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// The file's lines as clean UTF-8: PowerShell saves the output of `pip freeze` as UTF-16.
Strings lines_of(const fs::path& file) {
  const auto bytes = is_folder(file) ? std::nullopt : read_file(file);
  if (!bytes) throw InputError(fmt::format("cannot read {}", file.string()));
  Strings lines;
  LineReader reader([&](const Line& line) { lines.emplace_back(line.whole); });
  reader.feed(*bytes);
  reader.finish();
  return lines;
}

/// As in pip, ${NAME} stays as it is where the variable is not set.
std::string with_variables_expanded(std::string text) {
  if (!contains(text, "${")) return text;
  for (const auto& [name, value] : current_environment()) text = replace_all(text, "${" + name + "}", value);
  return text;
}

struct PipOption {
  std::string name;
  std::string value;
};

/// pip also accepts an option's one-letter form, or a prefix of its long name.
std::string full_option_name(const std::string& typed) {
  constexpr std::size_t k_shortest_start = 6;
  // If two options start with the same letter, the one-letter form means the earlier option.
  for (const std::string_view name : {"--requirement", "--constraint", "--editable", "--index-url", "--find-links",
                                      "--extra-index-url", "--trusted-host", "--no-index"}) {
    if (typed == name.substr(1, 2) || (typed.size() >= k_shortest_start && name.starts_with(typed)))
      return std::string(name);
  }
  return typed;
}

/// Splits a line into a requirement, whose `name` is empty, and any number of options.
std::vector<PipOption> parts_of_line(std::string text) {
  static const LazyRE2 k_first = {R"(((?:"[^"]*"|'[^']*'|.)+?)(?:\s+(--?[a-zA-Z].*))?)"};
  static const LazyRE2 k_option = {R"((-[a-zA-Z]|--[a-z-]+)[ =\t]*(.*))"};
  static const LazyRE2 k_quoted = {R"re(^(?:"([^"]*)"|'([^']*)')$)re"};
  std::vector<PipOption> parts;
  for (std::string first, rest; RE2::FullMatch(text, *k_first, &first, &rest); text = rest) {
    PipOption part{.value = first};
    if (RE2::FullMatch(first, *k_option, &part.name, &part.value)) RE2::Replace(&part.value, *k_quoted, R"(\1\2)");
    parts.push_back({full_option_name(part.name), part.value});
  }
  return parts;
}

/// Paths are relative to the file's folder, or else to the current folder, as in pip: requirements/dev.txt has "-e .".
std::optional<SourceSpec> listed_requirement(const std::string& text, bool is_editable, const fs::path& folder) {
  const auto is_there = [](const fs::path& path) { return is_file(path) || holds_project(path); };
  if (holds_project(folder / text)) return SourceSpec{.text = text, .location = folder / text};
  auto spec = is_editable && (is_folder(folder / text) || is_folder(text))
                  ? SourceSpec{.text = text, .location = folder / text}
                  : parse_requirement(text, folder);
  if (!spec || spec->kind != SourceSpec::Kind::local || is_there(spec->location)) return spec;
  auto from_here =
      is_editable && is_folder(text) ? SourceSpec{.text = text, .location = text} : parse_requirement(text, "");
  return from_here && is_there(from_here->location) ? from_here : spec;
}

class RequirementsReader {
 public:
  void read(const fs::path& file) {
    if (!m_read.emplace(real_path(file), m_in_constraints).second) return;
    const Strings lines = lines_of(file);
    const auto is_yaml = [](const std::string& line) { return RE2::PartialMatch(line, R"(^\s*dependencies\s*:)"); };
    if (file.extension() == ".yml" || file.extension() == ".yaml" || std::ranges::any_of(lines, is_yaml)) {
      read_environment(file, join(lines, "\n"));
      return;
    }
    for (std::size_t at = 0; at < lines.size(); ++at) {
      const std::size_t number = at + 1;
      std::string text = lines[at];
      while (text.ends_with('\\') && !trim(text).starts_with('#')) {
        text.pop_back();
        if (at + 1 < lines.size()) text += lines[++at];
      }
      read_pip_line(file, number, text);
    }
  }

  Requirements take() { return std::move(m_result); }

 private:
  void read_environment(const fs::path& file, const std::string& text) {
    const auto line_of = [](const YAML::Mark& mark) { return static_cast<std::size_t>(std::max(mark.line, 0)) + 1; };
    try {
      const YAML::Node document = YAML::Load(text);
      if (!document.IsMap() || !document["dependencies"] || !document["dependencies"].IsSequence())
        throw InputError(fmt::format("{} has no list of dependencies, as conda's files do", file.string()));
      for (const auto& item : document["dependencies"]) {
        if (item.IsScalar()) read_conda_line(file, line_of(item.Mark()), item.Scalar());
        if (!item.IsMap()) continue;
        for (const auto& each : item["pip"]) read_pip_line(file, line_of(each.Mark()), each.as<std::string>());
      }
    } catch (const YAML::Exception& error) {
      throw InputError(fmt::format("{}:{}: {}", file.string(), line_of(error.mark), error.msg));
    }
  }

  void read_conda_line(const fs::path& file, std::size_t number, const std::string& text) {
    static const LazyRE2 k_match = {R"((?:[^ :]+::)?([\w.-]+)(?:\s*(?:==?|\s)\s*(\d+(?:\.\d+)*))?)"
                                    R"(\s*((?:[<>!]=?\d+(?:\.\d+)*,?)*))"};
    SourceSpec spec{.kind = SourceSpec::Kind::name, .text = text};
    std::string version;
    if (!RE2::PartialMatch(text, *k_match, &spec.name, &version, &spec.specifier)) return;
    spec.name = canonical_name(spec.name);
    if (!version.empty()) spec.specifier = "==" + version;
    m_result.entries.push_back({spec, file, number, true});
  }

  void read_pip_line(const fs::path& file, std::size_t number, std::string text) {
    static const LazyRE2 k_comment = {R"((^|\s)#.*)"};
    RE2::Replace(&text, *k_comment, "");
    text = with_variables_expanded(std::string(trim(text)));
    bool has_requirement = false;
    for (const auto& [option, value] : parts_of_line(text)) {
      const Requirement line{{.text = text, .name = option, .location = value}, file, number};
      // As in pip, an index that follows a requirement on its line does not count.
      const auto is = [&](const char* names) { return !has_requirement && RE2::FullMatch(line.spec.name, names); };
      if (is("|--editable")) {
        add_requirement(line);
        has_requirement = true;
      } else if (is("--requirement|--constraint")) {
        include(line);
      } else if (is("--((extra-)?index-url|find-links|trusted-host|no-index|pre)")) {
        add_index(line);
      } else {
        ignore(line);
      }
    }
  }

  [[noreturn]] static void refuse(const Requirement& line, std::string_view why) {
    throw InputError(fmt::format("{}:{}: '{}' {}", line.file, line.line, line.spec.shown(), why));
  }

  void add_requirement(const Requirement& line) {
    const bool is_editable = !line.spec.name.empty();
    auto spec = listed_requirement(line.spec.location, is_editable, fs::path(line.file).parent_path());
    if (!spec) refuse(line, "is not a requirement: write NAME, NAME==VERSION, a path or git+URL");
    spec->editable = is_editable && spec->kind == SourceSpec::Kind::local;
    (m_in_constraints ? m_result.constraints : m_result.entries).push_back({*spec, line.file, line.line});
  }

  void include(const Requirement& line) {
    const fs::path folder = fs::path(line.file).parent_path();
    const auto place = parse_requirement(line.spec.location, folder);
    if (place && place->kind == SourceSpec::Kind::url)
      refuse(line, "names a remote file: download the file, and give its path");
    const bool was_in_constraints = std::exchange(m_in_constraints, line.spec.name == "--constraint");
    read(place && place->kind == SourceSpec::Kind::local ? fs::path(place->location) : folder / line.spec.location);
    m_in_constraints = was_in_constraints;
  }

  void add_index(Requirement line) {
    const std::string option = line.spec.name;
    std::string& value = line.spec.location;
    const fs::path beside = fs::path(line.file).parent_path() / value;
    const bool takes_value = option != "--pre" && option != "--no-index";
    if (takes_value && option != "--trusted-host" && !value.empty() && (is_folder(beside) || is_file(beside))) {
      value = real_path(beside);
    } else if (const auto end = takes_value ? value.find(' ') : 0; end < value.size()) {
      // pip ignores the "torch" in "--pre torch".
      ignore({{.name = std::string(trim(value.substr(end)))}, line.file, line.line});
      value.resize(end);
    }
    if (takes_value && value.empty()) refuse(line, "lacks the option's value");
    // If one of these options is repeated, pip takes the last and uv fails.
    if (option == "--index-url" || !takes_value)
      std::erase_if(m_result.indexes, [&](const Requirement& other) { return other.spec.name == option; });
    m_result.indexes.push_back(line);
  }

  void ignore(const Requirement& line) {
    const auto is_same = [&](const Requirement& other) { return other.spec.name == line.spec.name; };
    if (std::ranges::none_of(m_result.ignored, is_same)) m_result.ignored.push_back(line);
  }

  Requirements m_result;
  std::set<std::pair<fs::path, bool>> m_read;
  bool m_in_constraints = false;
};

}  // namespace

Strings Requirements::index_options() const {
  Strings options;
  for (const auto& index : indexes) {
    options.push_back(index.spec.name);
    if (!index.spec.location.empty()) options.push_back(index.spec.location);
  }
  return options;
}

Requirements read_requirements(const Strings& files) {
  RequirementsReader reader;
  for (const auto& file : files) reader.read(file);
  return reader.take();
}

}  // namespace torchmake
