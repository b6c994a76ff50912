// libarchive converts each name in a zip to the locale's encoding, and drops one that has no place there. A static
// program cannot load a locale, and that of "C" is ASCII. So libarchive, the only one to ask, is told UTF-8.
#include <langinfo.h>

#include <clocale>

extern "C" char* nl_langinfo(nl_item item) noexcept {
  static char utf8[] = "UTF-8";
  static const locale_t k_plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return item == CODESET ? utf8 : nl_langinfo_l(item, k_plain);
}
