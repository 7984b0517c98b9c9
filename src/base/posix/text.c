#include "base/text.h"

#include <string.h>

#include "base/path.h"

const void *ol_find_bytes(ol_bytes whole, ol_bytes part) {
  return memmem(whole.data, whole.size, part.data, part.size);
}

ol_status ol_path_from_system(const ol_system_char *given, ol_utf8_path *path) {
  path->text = given;
  return NULL;
}
