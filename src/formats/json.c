#include "base/status.h"

#ifdef OL_WITH_JANSSON

#include <errno.h>

#include "formats/json.h"

ol_status ol_json_parse_object(ol_bytes text, const char *what, json_t **object) {
  json_error_t error;
  errno = 0;
  *object = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &error);
  if (json_is_object(*object)) return NULL;
  if (*object) return ol_error(ORLOP_INVALID_DATA, "%s is not a JSON object", what);
  /* When memory runs out, Jansson mostly gives no reason or blames the text. */
  if (errno == ENOMEM || !error.text[0]) return ol_out_of_memory();
  switch (json_error_code(&error)) {
    case json_error_out_of_memory:
      return ol_out_of_memory();
    case json_error_null_character:
    case json_error_null_byte_in_key:
      return ol_error(ORLOP_UNSUPPORTED, "a string in %s holds a zero byte", what);
    default:
      return ol_error(ORLOP_INVALID_DATA, "%s is damaged at its byte %d: %s", what, error.position,
                      error.text);
  }
}

#endif
