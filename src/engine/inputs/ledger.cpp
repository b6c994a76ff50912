#include "engine/inputs/ledger.hpp"

#include <fmt/core.h>

#include <charconv>
#include <fstream>

#include "core/model/error.hpp"
#include "core/model/words.hpp"

namespace torchmake {
namespace {

// After this line, each line is either a path, or "=" and the seven fields of a record, with tabs between them. Each
// field starts with a space, so that none is empty.
constexpr std::string_view k_ledger_format = "format 1";

std::optional<FileIds> read_numbers(std::string_view text, const FileIds& known) {
  FileIds ids;
  for (const char* at = text.data(); at + 1 < text.data() + text.size();) {
    std::size_t number = 0;
    const auto [next, error] = std::from_chars(at + 1, text.data() + text.size(), number);
    if (error != std::errc() || number >= known.size()) return std::nullopt;
    ids.push_back(known[number]);
    at = next;
  }
  return ids;
}

}  // namespace

Ledger::Ledger(fs::path file, FileIndex& index) : m_file(std::move(file)), m_index(index) {
  std::ifstream input(m_file);
  std::string line;
  if (!std::getline(input, line) || line != k_ledger_format) return;
  FileIds known;
  std::size_t count = 0;
  while (std::getline(input, line)) {
    if (input.eof()) return;  // A kill cut this line short.
    if (!line.starts_with('=')) {
      known.push_back(index.id(contains(line, "%") ? percent_decoded(line) : line));
      if (!m_numbers.try_emplace(known.back(), known.size() - 1).second) return;
      continue;
    }
    const Strings fields = split(line, "\t");
    if (fields.size() != 8) return;
    const auto object = read_numbers(fields[1], known);
    auto programs = read_numbers(fields[5], known);
    auto search = read_numbers(fields[6], known);
    auto files = read_numbers(fields[7], known);
    if (!object || object->size() != 1 || !programs || !search || !files) return;
    m_records[object->front()] = {parse_integer(fields[2]).value_or(0),
                                  fields[3].substr(1),
                                  fields[4].substr(1),
                                  std::move(*programs),
                                  std::move(*search),
                                  std::move(*files)};
    ++count;
  }
  // The file is written anew once most of its records have been replaced.
  m_can_append = count <= 2 * m_records.size();
}

std::string Ledger::lines_for(FileId object, const ObjectRecord& record) {
  std::string paths;
  const auto numbers = [&](const FileIds& ids) {
    std::string text;
    for (const FileId id : ids) {
      const auto [known, is_new] = m_numbers.try_emplace(id, m_numbers.size());
      if (is_new) paths.append(percent_encoded(m_index.path(id))).push_back('\n');
      text.append(" ").append(std::to_string(known->second));
    }
    return text.empty() ? " " : text;
  };
  const Strings fields = {"=",
                          numbers({object}),
                          fmt::format(" {}", record.written_at),
                          " " + record.hash,
                          " " + record.digest,
                          numbers(record.programs),
                          numbers(record.search),
                          numbers(record.files)};
  return paths + join(fields, "\t") + "\n";
}

void Ledger::rewrite() {
  m_numbers.clear();
  std::string text = fmt::format("{}\n", k_ledger_format);
  for (const auto& [object, record] : m_records) text += lines_for(object, record);
  try {
    write_file(m_file, text);
    m_can_append = true;
  } catch (const SystemError&) {
    m_can_append = false;
  }
}

void Ledger::add(FileId object, ObjectRecord record) {
  const ObjectRecord& added = m_records[object] = std::move(record);
  if (!m_can_append) return rewrite();
  std::ofstream output(m_file, std::ios::app);
  m_can_append = static_cast<bool>(output << lines_for(object, added) << std::flush);
}

}  // namespace torchmake
