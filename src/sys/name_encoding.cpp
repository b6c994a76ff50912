// libarchive converts each name in a zip to the locale's encoding, and drops names that it cannot convert. A static
// program has only the "C" locale, which is ASCII. So this override reports UTF-8. Only libarchive calls it.
#include <langinfo.h>

#include <clocale>

extern "C" char* nl_langinfo(nl_item item) noexcept {
  static char utf8[] = "UTF-8";
  static const locale_t k_plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return item == CODESET ? utf8 : nl_langinfo_l(item, k_plain);
}
