#include "graph/attribute.h"

#include <string.h>

#include "base/text.h"

const ol_attr *ol_attr_find(ol_attrs attrs, const char *name) {
  for (size_t i = 0; i < attrs.count; i++) {
    if (strcmp(attrs.items[i].name, name) == 0) return &attrs.items[i];
  }
  return NULL;
}

void ol_attr_reject(ol_attr_reader *reader, const char *format, ...) {
  if (reader->status) return;
  va_list arguments;
  va_start(arguments, format);
  reader->status = ol_because(OL_BREAKS_SCHEMA, ol_verror(ORLOP_INVALID_MODEL, format, arguments));
  va_end(arguments);
}

void *ol_attr_alloc(ol_attr_reader *reader, size_t count, size_t size) {
  void *block = ol_arena_alloc(reader->arena, count, size);
  if (!block && !reader->status) reader->status = ol_out_of_memory();
  return block;
}

void ol_attr_require(ol_attr_reader *reader, const char *name) {
  if (!ol_attr_find(reader->attrs, name)) ol_attr_reject(reader, "attribute '%s' is missing", name);
}

const ol_attr *ol_attr_get(ol_attr_reader *reader, const char *name, ol_attr_kind kind) {
  static const char *const kinds[] = {[OL_ATTR_FLOAT] = "a float",
                                      [OL_ATTR_INT] = "an integer",
                                      [OL_ATTR_STRING] = "a string",
                                      [OL_ATTR_TENSOR] = "a tensor",
                                      [OL_ATTR_GRAPH] = "a graph",
                                      [OL_ATTR_FLOATS] = "a list of floats",
                                      [OL_ATTR_INTS] = "a list of integers",
                                      [OL_ATTR_STRINGS] = "a list of strings",
                                      [OL_ATTR_SPARSE_TENSOR] = "a sparse tensor"};
  const ol_attr *attr = ol_attr_find(reader->attrs, name);
  if (!attr || attr->kind == kind) return attr;
  ol_attr_reject(reader, "attribute '%s' must be %s", name, kinds[kind]);
  return NULL;
}

int64_t ol_attr_int(ol_attr_reader *reader, const char *name, int64_t fallback) {
  const ol_attr *attr = ol_attr_get(reader, name, OL_ATTR_INT);
  return attr ? attr->i : fallback;
}

bool ol_attr_bool(ol_attr_reader *reader, const char *name, bool fallback) {
  return ol_attr_int(reader, name, fallback) != 0;
}

float ol_attr_float(ol_attr_reader *reader, const char *name, float fallback) {
  const ol_attr *attr = ol_attr_get(reader, name, OL_ATTR_FLOAT);
  return attr ? attr->f : fallback;
}

ol_int_list ol_attr_ints(ol_attr_reader *reader, const char *name) {
  const ol_attr *attr = ol_attr_get(reader, name, OL_ATTR_INTS);
  return attr ? (ol_int_list){attr->ints, attr->count} : (ol_int_list){NULL, 0};
}

int ol_attr_choice(ol_attr_reader *reader, const char *name, const char *const *choices) {
  const ol_attr *attr = ol_attr_get(reader, name, OL_ATTR_STRING);
  if (!attr || reader->status) return 0;
  for (int i = 0; choices[i]; i++) {
    if (strcmp(attr->string, choices[i]) == 0) return i;
  }
  ol_text message = {0};
  ol_text_add(&message, "attribute '%s' is '%s', but must be one of", name, attr->string);
  for (int i = 0; choices[i]; i++) ol_text_add(&message, "%s '%s'", i ? "," : "", choices[i]);
  reader->status = ol_because(OL_BREAKS_SCHEMA, ol_text_to_error(&message, ORLOP_INVALID_MODEL));
  return 0;
}
