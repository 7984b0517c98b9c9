/* Writing the pieces of JSON, with no library and in any locale. */
#ifndef OL_BASE_JSON_TEXT_H
#define OL_BASE_JSON_TEXT_H

#include "base/sink.h"

/* Punctuation, or other text that needs no escapes. */
void ol_json_put(ol_sink *sink, const char *text);

/* The rest put `before`, and then a value. */

/* The inside of a string. A byte that is not UTF-8 becomes U+FFFD. */
void ol_json_escaped(ol_sink *sink, const char *before, const char *text);

void ol_json_count(ol_sink *sink, const char *before, uint64_t count);

/* Digits that read back as `number`, or null if it is not finite. */
void ol_json_number(ol_sink *sink, const char *before, double number);

#endif
