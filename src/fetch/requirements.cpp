#include "fetch/requirements.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include "fetch/recipe.hpp"
#include "log/lines.hpp"
#include "model/error.hpp"
#include "probe/checkout.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// The file's lines as clean UTF-8: PowerShell saves the output of `pip freeze` as UTF-16.
Strings lines_of(const fs::path& file) {
  const auto bytes = is_folder(file) ? std::nullopt : read_file(file);
  if (!bytes) throw InputError(fmt::format("cannot read {}", file.string()));
  Strings lines;
  LineReader reader([&](const Line& line) { lines.push_back(std::string(line.indent, ' ').append(line.text)); });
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

class RequirementsReader {
 public:
  void read(const fs::path& file) {
    if (std::ranges::count(m_read, real_path(file)) > 0) return;
    m_read.push_back(real_path(file));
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
    static const LazyRE2 k_match = {R"((?:[^ :]+::)?([\w.-]+)(?:\s*(?:==?|\s)\s*(\d+(?:\.\d+)*))?)"};
    Wanted wanted{.kind = Wanted::Kind::name, .text = text};
    std::string version;
    if (!RE2::PartialMatch(text, *k_match, &wanted.name, &version)) return;
    wanted.name = canonical_name(wanted.name);
    if (!version.empty()) wanted.specifier = "==" + version;
    m_result.entries.push_back({wanted, file, number, true});
  }

  void read_pip_line(const fs::path& file, std::size_t number, std::string text) {
    static const LazyRE2 k_comment = {R"((^|\s)#.*)"};
    static const LazyRE2 k_option = {R"((-[a-z]|--[a-z-]+)[ =\t]*(.*))"};
    static const LazyRE2 k_trailing_options = {R"(\s+--[a-z].*)"};
    RE2::Replace(&text, *k_comment, "");
    text = with_variables_expanded(std::string(trim(text)));
    if (text.empty()) return;
    const fs::path folder = file.parent_path();
    std::string option;
    std::string value = text;
    RE2::FullMatch(text, *k_option, &option, &value);
    if (option == "-r" || option == "--requirement") {
      const auto place = parse_requirement(value, folder);
      read(place && place->kind == Wanted::Kind::local ? fs::path(place->location) : folder / value);
      return;
    }
    const bool is_editable = option == "-e" || option == "--editable";
    if (!option.empty() && !is_editable) {
      if (!value.empty() && is_folder(folder / value)) value = real_path(folder / value);
      if (RE2::FullMatch(option, "-[if]|--(extra-)?index-url|--find-links|--no-index"))
        m_result.indexes.push_back({{.text = text, .name = option, .location = value}, file, number});
      return;
    }
    RE2::Replace(&value, *k_trailing_options, "");
    const bool is_bare_folder = is_editable ? is_folder(folder / value) : holds_project(folder / value);
    auto wanted = is_bare_folder ? Wanted{.text = value, .location = folder / value} : parse_requirement(value, folder);
    if (!wanted) {
      throw InputError(fmt::format("{}:{}: '{}' is no requirement: write NAME, NAME==VERSION, a path or git+URL",
                                   file.string(), number, without_credentials(text)));
    }
    wanted->editable = is_editable && wanted->kind == Wanted::Kind::local;
    m_result.entries.push_back({*wanted, file, number});
  }

  Requirements m_result;
  std::vector<fs::path> m_read;
};

}  // namespace

Strings Requirements::index_options() const {
  Strings options;
  for (const auto& index : indexes) {
    options.push_back(index.wanted.name);
    if (!index.wanted.location.empty()) options.push_back(index.wanted.location);
  }
  return options;
}

Requirements read_requirements(const Strings& files) {
  RequirementsReader reader;
  for (const auto& file : files) reader.read(file);
  return reader.take();
}

}  // namespace torchmake
