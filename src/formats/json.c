#include "base/status.h"

#ifdef OL_WITH_JANSSON

#include <errno.h>
#include <string.h>

#include "formats/json.h"

/* Jansson does not check that its buffer for tokens grows: when memory runs out, it drops a
 * character or reads past the end. So it is given ["xx...x",TEXT], whose padding grows that buffer
 * once and for all, a byte at a time, while errno is watched. */
typedef struct {
  ol_bytes text;
  size_t prefix_size, position;
  bool has_no_memory;
} padded_text;

#define PREFIX_START "[\""
#define PREFIX_END "\","

static size_t longest_token(ol_bytes text) {
  const char *chars = text.data;
  size_t longest = 0, length = 0;
  bool is_in_string = false, is_escaped = false;
  for (size_t i = 0; i < text.size; i++) {
    if (chars[i] == '"' && !is_escaped) is_in_string = !is_in_string;
    is_escaped = chars[i] == '\\' && !is_escaped;
    length = !is_in_string && (chars[i] == ',' || chars[i] == ' ') ? 0 : length + 1;
    longest = OL_MAX(longest, length);
  }
  return longest;
}

/* The buffer grows at even lengths, so with an odd one it does not at the closing quote. */
static size_t prefix_size_for(ol_bytes text) {
  return strlen(PREFIX_START) + (longest_token(text) | 1) + strlen(PREFIX_END);
}

static char prefix_at(const padded_text *padded, size_t position) {
  size_t end = padded->prefix_size - strlen(PREFIX_END);
  if (position < strlen(PREFIX_START)) return PREFIX_START[position];
  if (position >= end) return PREFIX_END[position - end];
  return 'x';
}

static size_t read_padded(void *buffer, size_t room, void *context) {
  padded_text *padded = context;
  if (padded->position < padded->prefix_size) {
    if (errno == ENOMEM) padded->has_no_memory = true;
    *(char *)buffer = prefix_at(padded, padded->position++);
    return padded->has_no_memory ? 0 : 1;
  }
  size_t offset = padded->position - padded->prefix_size;
  if (offset > padded->text.size) return 0;
  bool is_at_end = offset == padded->text.size;
  size_t count = is_at_end ? 1 : OL_MIN(room, padded->text.size - offset);
  memcpy(buffer, is_at_end ? "]" : (const char *)padded->text.data + offset, count);
  padded->position += count;
  return count;
}

static json_t *parse(padded_text *padded, json_error_t *error) {
  padded->position = 0;
  padded->has_no_memory = false;
  errno = 0;
  return json_load_callback(read_padded, padded, JSON_REJECT_DUPLICATES, error);
}

static ol_status explain(const json_error_t *error, const padded_text *padded, const char *what) {
  /* When memory runs out, Jansson mostly gives no reason or blames the text. */
  if (errno == ENOMEM || padded->has_no_memory || !error->text[0]) return ol_out_of_memory();
  size_t position = (size_t)error->position - padded->prefix_size;
  switch (json_error_code(error)) {
    case json_error_out_of_memory:
      return ol_out_of_memory();
    case json_error_null_character:
    case json_error_null_byte_in_key:
      return ol_error(ORLOP_UNSUPPORTED, "a string in %s holds a zero byte", what);
    default:
      return ol_error(ORLOP_INVALID_DATA, "%s is damaged at its byte %zu: %s", what,
                      OL_MIN(position, padded->text.size),
                      position > padded->text.size ? "it ends too soon" : error->text);
  }
}

ol_status ol_json_parse_object(ol_bytes text, const char *what, json_t **object) {
  *object = NULL;
  padded_text padded = {text, prefix_size_for(text)};
  json_error_t error;
  json_t *items = parse(&padded, &error);
  if (!items && padded.has_no_memory) items = parse(&padded, &error); /* a success may set errno */
  if (!items) return explain(&error, &padded, what);
  if (json_array_size(items) == 2) *object = json_incref(json_array_get(items, 1));
  json_decref(items);
  if (json_is_object(*object)) return NULL;
  return ol_error(ORLOP_INVALID_DATA, "%s is not a JSON object", what);
}

#endif
