#include "base/json_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

void ol_json_put(ol_sink *sink, const char *text) {
  ol_sink_write(sink, text, strlen(text));
}

void ol_json_escaped(ol_sink *sink, const char *before, const char *text) {
  ol_json_put(sink, before);
  const char *plain = text;
  while (*text) {
    size_t length = ol_utf8_length(text);
    unsigned first = (unsigned char)*text;
    if (length && first >= ' ' && first != '"' && first != '\\') {
      text += length;
      continue;
    }
    char escape[8];
    snprintf(escape, sizeof escape, "\\u%04x", length ? first : 0xfffdU);
    ol_sink_write(sink, plain, (size_t)(text - plain));
    ol_json_put(sink, escape);
    plain = ++text;
  }
  ol_json_put(sink, plain);
}

void ol_json_count(ol_sink *sink, const char *before, uint64_t count) {
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRIu64, count);
  ol_json_put(sink, before);
  ol_json_put(sink, digits);
}

void ol_json_number(ol_sink *sink, const char *before, double number) {
  ol_json_put(sink, before);
  if (!isfinite(number)) {
    ol_json_put(sink, "null");
    return;
  }
  char text[48];
  for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, number);
    if (strtod(text, NULL) == number) break;
  }

  /* The locale's decimal point may be any character, of any length. */
  size_t whole = strspn(text, "0123456789+-e");
  ol_sink_write(sink, text, whole);
  if (!text[whole]) return;
  ol_json_put(sink, ".");
  ol_json_put(sink, text + whole + strcspn(text + whole, "0123456789"));
}
