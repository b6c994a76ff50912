#include "core/knowledge/rows.hpp"

#include "core/knowledge/toml.hpp"

namespace torchmake {
namespace {

std::string cell_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  // As a number, 3.10 would become 3.1.
  reject(node.source(), "expected text in quotes");
}

void add_cells(Row& row, const toml::table& table, const std::string& prefix) {
  for (const auto& [key, node] : table) {
    const auto name = std::string(prefix).append(key.str());
    if (const auto* inner = node.as_table()) {
      add_cells(row, *inner, name + ".");
    } else if (!node.is_array()) {
      row.values[name] = {cell_text(node)};
    } else if (!node.is_array_of_tables()) {
      Strings& items = row.values[name];
      for (const auto& item : *node.as_array()) items.push_back(cell_text(item));
    }
  }
}

}  // namespace

const std::string& Row::text(std::string_view key) const {
  static const std::string k_none;
  const Strings& items = list(key);
  return items.empty() ? k_none : items.front();
}

const Strings& Row::list(std::string_view key) const {
  static const Strings k_none;
  const auto found = values.find(key);
  return found == values.end() ? k_none : found->second;
}

Variables Row::table(std::string_view key) const {
  const auto prefix = std::string(key).append(".");
  Variables inner;
  for (auto at = values.lower_bound(prefix); at != values.end() && at->first.starts_with(prefix); ++at) {
    inner[at->first.substr(prefix.size())] = text(at->first);
  }
  return inner;
}

Rows read_rows(const TextFile& file, std::string_view name) {
  const auto document = parse_toml(file);
  Rows rows;
  for (const auto* entry : toml_entries(document, name)) add_cells(rows.emplace_back(), *entry, "");
  return rows;
}

Rows embedded_rows(std::string_view path, std::string_view name) {
  return read_rows({path, embedded_text(path)}, name);
}

Row read_row(const TextFile& file) {
  Row row;
  add_cells(row, parse_toml(file), "");
  return row;
}

}  // namespace torchmake
