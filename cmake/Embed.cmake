# Script: writes FILES to OUTPUT as the definition of embedded_files().
set(code "#include \"core/knowledge/embedded.hpp\"\n\nusing namespace std::string_view_literals;\n\n")
string(APPEND code "std::span<const torchmake::TextFile> torchmake::embedded_files() {\n")
string(APPEND code "  static constexpr TextFile k_files[] = {\n")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  string(APPEND code "{\"${path}\"sv, R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}  };\n  return k_files;\n}\n")
