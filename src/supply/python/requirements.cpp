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
  for (const std::string_view name :
       {"--requirement", "--constraint", "--editable", "--index-url", "--find-links", "--extra-index-url",
        "--trusted-host", "--no-index", "--no-binary", "--only-binary", "--prefer-binary", "--require-hashes"}) {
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
  static const LazyRE2 k_extras = {R"((.+)\[([\w ,.-]*)\])"};
  const auto is_there = [](const fs::path& path) { return is_file(path) || holds_project(path); };
  // A folder's name may look like a package's, and may even end in brackets.
  std::string path = text;
  std::string extras;
  if (!is_folder(folder / text)) RE2::FullMatch(text, *k_extras, &path, &extras);
  const auto local = [&](const fs::path& location) {
    return SourceSpec{.text = text, .extras = join(split(extras, ", "), ","), .location = location};
  };
  if (holds_project(folder / text)) return local(folder / text);
  auto spec = is_editable && (is_folder(folder / path) || is_folder(path)) ? local(folder / path)
                                                                           : parse_requirement(text, folder);
  if (!spec || spec->kind != SourceSpec::Kind::local || is_there(spec->location)) return spec;
  auto from_here = is_editable && is_folder(path) ? local(path) : parse_requirement(text, "");
  return from_here && is_there(from_here->location) ? from_here : spec;
}

/// `conda list --export` writes NAME=VERSION=BUILD, and `conda list --explicit` writes URLs after "@EXPLICIT".
bool is_conda_export_line(const std::string& line) {
  return RE2::FullMatch(line, R"(\s*(?:[\w.:/-]+=[\w.+!]+=[\w.+]+|@EXPLICIT)\s*)");
}

std::string without_comment(std::string line) {
  static const LazyRE2 k_comment = {R"((^|\s)#.*)"};
  RE2::Replace(&line, *k_comment, "");
  return std::string(trim(line));
}

constexpr const char* k_index_options =
    "--((extra-)?index-url|find-links|trusted-host|no-index|pre|(no|only|prefer)-binary|use-feature)";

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
    if (std::ranges::any_of(lines, is_conda_export_line)) {
      read_conda_export(file, lines);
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

  Requirements take() {
    if (m_result.requires_hashes)
      std::ranges::for_each(m_result.entries, [&](const auto& line) { require_hash(line); });
    return std::move(m_result);
  }

 private:
  static std::size_t line_of(const YAML::Mark& mark) { return static_cast<std::size_t>(std::max(mark.line, 0)) + 1; }

  static Requirement yaml_line(const fs::path& file, const YAML::Node& node) {
    const std::string text = node.IsScalar() ? node.Scalar() : YAML::Dump(node);
    return {{.text = text.substr(0, text.find('\n')), .name = text}, file, line_of(node.Mark())};
  }

  void read_environment(const fs::path& file, const std::string& text) {
    bool has_list = false;
    try {
      for (const auto& document : YAML::LoadAll(text)) {
        if (document.IsNull()) continue;
        if (!document.IsMap()) refuse(yaml_line(file, document), "is outside the list of dependencies");
        for (const auto& section : document) {
          const Requirement key = yaml_line(file, section.first);
          if (key.spec.text == "dependencies") {
            if (!section.second.IsSequence()) refuse(key, "must be followed by a list, with '- ' before each package");
            read_dependencies(file, section.second);
            has_list = true;
          } else if (key.spec.text == "pip") {
            refuse(key, "must be an entry of the dependencies: write '- pip:', and indent its list below that");
          } else if (!RE2::FullMatch(key.spec.text, "name|channels|prefix|variables|platforms")) {
            m_result.ignored.push_back(key);
          }
        }
      }
    } catch (const YAML::Exception& error) {
      throw InputError(fmt::format("{}:{}: {}", file.string(), line_of(error.mark), error.msg));
    }
    if (!has_list) throw InputError(fmt::format("{} has no list of dependencies, as conda's files do", file.string()));
  }

  void read_dependencies(const fs::path& file, const YAML::Node& list) {
    std::size_t remaining = list.size();
    for (const YAML::Node& item : list) {
      --remaining;
      if (item.IsNull()) continue;
      if (item.IsScalar()) read_conda_line(yaml_line(file, item));
      if (item.IsSequence()) refuse(yaml_line(file, item), "is a list inside the list: only '- pip:' may have one");
      if (!item.IsMap()) continue;
      for (const auto& section : item) {
        const Requirement key = yaml_line(file, section.first);
        if (key.spec.text != "pip") refuse(key, "has a colon after it, which only '- pip:' may have");
        if (section.second.IsNull() && remaining == 0) continue;
        if (!section.second.IsSequence()) refuse(key, "has no list below it: indent the packages that are for pip");
        for (const YAML::Node& each : section.second) {
          if (each.IsNull()) continue;
          if (!each.IsScalar()) refuse(yaml_line(file, each), "is not a requirement for pip");
          read_pip_line(file, line_of(each.Mark()), each.Scalar());
        }
      }
    }
  }

  void read_conda_export(const fs::path& file, const Strings& lines) {
    static const LazyRE2 k_from_pip = {R"(([\w.-]+)=([^=]+)=pypi_0)"};
    static const LazyRE2 k_file = {R"(\w+://.*/([^/]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)(?:#.*)?)"};
    for (std::size_t at = 0; at < lines.size(); ++at) {
      std::string text = without_comment(lines[at]);
      if (text.empty() || text == "@EXPLICIT") continue;
      std::string name;
      std::string version;
      if (RE2::FullMatch(text, *k_from_pip, &name, &version)) {
        read_pip_line(file, at + 1, fmt::format("{}=={}", name, version));
        continue;
      }
      if (std::string build; RE2::FullMatch(text, *k_file, &name, &version, &build))
        text = fmt::format("{}={}={}", name, version, build);
      read_conda_line({{.text = text}, file, at + 1});
    }
  }

  void read_conda_line(const Requirement& line) {
    static const LazyRE2 k_match = {R"(^(?:\S+::)?(\w[\w.-]*)(?:\s*(?:==?|\s)\s*(\d+(?:\.\d+)*))?)"
                                    R"(\s*((?:[<>!]=?\d+(?:\.\d+)*,?)*))"};
    // YAML joins a line that is indented too far to the line before it.
    static const LazyRE2 k_misplaced = {R"(\s-\s|\s@\s|^git\+|^[^:]*/[^:]*$)"};
    SourceSpec spec{.kind = SourceSpec::Kind::name, .text = line.spec.text};
    std::string version;
    if (RE2::PartialMatch(spec.text, *k_misplaced) ||
        !RE2::PartialMatch(spec.text, *k_match, &spec.name, &version, &spec.specifier)) {
      refuse(line, "is not a conda package. In environment.yml, pip's packages are indented below '- pip:'");
    }
    spec.name = canonical_name(spec.name);
    if (!version.empty()) spec.specifier = "==" + version;
    m_result.entries.push_back({spec, line.file, line.line, true});
  }

  void read_pip_line(const fs::path& file, std::size_t number, std::string text) {
    text = with_variables_expanded(without_comment(text));
    bool has_requirement = false;
    for (const auto& [option, value] : parts_of_line(text)) {
      const Requirement line{{.text = text, .name = option, .location = value}, file, number};
      const auto is = [&](const char* names) { return RE2::FullMatch(line.spec.name, names); };
      if (is("--no-build-isolation")) continue;  // torchmake never isolates a build.
      if (is("--hash") && has_requirement) {
        add_hash(line);
      } else if (!is("|--(editable|requirement|constraint|require-hashes)") && !is(k_index_options)) {
        refuse(line, is("--hash")
                         ? "has a hash without a package: end the line before it with a backslash"
                         : fmt::format("has the option {}, which torchmake cannot apply. Remove the option, or "
                                       "install that package with pip",
                                       option));
      } else if (has_requirement) {
        // As in pip, such an option does not count after a requirement.
        m_result.ignored.push_back(line);
      } else if (is("|--editable")) {
        add_requirement(line);
        has_requirement = true;
      } else if (is("--requirement|--constraint")) {
        include(line);
      } else if (is("--require-hashes")) {
        m_result.requires_hashes = true;
      } else {
        add_index(line);
      }
    }
  }

  void add_hash(const Requirement& line) {
    const std::string hash = lower_case(line.spec.location);
    if (!RE2::FullMatch(hash, "sha(256|384|512):[0-9a-f]+"))
      refuse(line, "has a hash that is not written as sha256:DIGEST, sha384:DIGEST or sha512:DIGEST");
    (m_in_constraints ? m_result.constraints : m_result.entries).back().spec.hashes.push_back(hash);
    m_result.requires_hashes = m_result.requires_hashes || !m_in_constraints;
  }

  /// pip's rule for a file with hashes. Another line for the same package may supply the hash.
  void require_hash(const Requirement& line) const {
    const SourceSpec& spec = line.spec;
    if (line.is_conda || comes_with_torch(spec.name)) return;
    if (spec.kind == SourceSpec::Kind::git || (spec.kind == SourceSpec::Kind::local && is_folder(spec.location)))
      refuse(line, "can have no hash, but this file requires hashes. Name it on the command line instead");
    const auto supplies_hash = [&](const Requirement& other) {
      return !spec.name.empty() && other.spec.name == spec.name && !other.spec.hashes.empty();
    };
    if (spec.hashes.empty() && std::ranges::none_of(m_result.entries, supplies_hash) &&
        std::ranges::none_of(m_result.constraints, supplies_hash)) {
      refuse(line, "has no --hash, but this file requires one for every package");
    }
  }

  [[noreturn]] static void refuse(const Requirement& line, std::string_view why) {
    throw InputError(fmt::format("{}:{}: '{}' {}", line.file, line.line, line.spec.shown(), why));
  }

  void add_requirement(const Requirement& line) {
    const bool is_editable = !line.spec.name.empty();
    auto spec = listed_requirement(line.spec.location, is_editable, fs::path(line.file).parent_path());
    if (!spec) refuse(line, "is not a requirement: write NAME, NAME==VERSION, a path or git+URL");
    const bool is_tree =
        spec->kind == SourceSpec::Kind::git || (spec->kind == SourceSpec::Kind::local && !is_file(spec->location));
    if (is_editable && !is_tree) refuse(line, "cannot be editable: -e takes a folder or a git+ URL");
    spec->editable = is_editable;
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
    const bool takes_value = option != "--pre" && option != "--no-index" && option != "--prefer-binary";
    const bool takes_place = option.ends_with("-url") || option == "--find-links";
    if (takes_place && !value.empty() && (is_folder(beside) || is_file(beside))) {
      value = real_path(beside);
    } else if (const auto end = takes_value ? value.find(' ') : 0; end < value.size()) {
      // pip ignores the "torch" in "--pre torch".
      m_result.ignored.push_back({{.name = std::string(trim(value.substr(end)))}, line.file, line.line});
      value.resize(end);
    }
    if (takes_value && value.empty()) refuse(line, "lacks the option's value");
    // If one of these options is repeated, pip takes the last and uv fails.
    if (option == "--index-url" || !takes_value)
      std::erase_if(m_result.indexes, [&](const Requirement& other) { return other.spec.name == option; });
    m_result.indexes.push_back(line);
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
