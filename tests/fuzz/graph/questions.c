/* The linker's --wrap sends the operators' calls of the reader through this file. */
#include "questions.h"

#include <stdio.h>
#include <string.h>

#include "support/checks.h"

static questions *listener; /* NULL while the library reads attributes for itself */

static question *hear(const char *name, ol_attr_kind kind) {
  if (!listener) return NULL;
  size_t at = 0;
  while (at < listener->count && strcmp(listener->items[at].name, name) != 0) at++;
  FUZZ_CHECK(at < MOST_QUESTIONS);
  question *q = &listener->items[at];
  if (at == listener->count) {
    listener->count++;
    *q = (question){0};
    snprintf(q->name, sizeof q->name, "%s", name);
  }
  if (kind) q->kind = kind;
  return q;
}

__typeof__(ol_attr_find) __real_ol_attr_find, __wrap_ol_attr_find;
const ol_attr *__wrap_ol_attr_find(ol_attrs attrs, const char *name) {
  hear(name, 0);
  return __real_ol_attr_find(attrs, name);
}

__typeof__(ol_attr_require) __real_ol_attr_require, __wrap_ol_attr_require;
void __wrap_ol_attr_require(ol_attr_reader *reader, const char *name) {
  question *q = hear(name, 0);
  if (q) q->is_required = true;
  __real_ol_attr_require(reader, name);
}

__typeof__(ol_attr_get) __real_ol_attr_get, __wrap_ol_attr_get;
const ol_attr *__wrap_ol_attr_get(ol_attr_reader *reader, const char *name, ol_attr_kind kind) {
  hear(name, kind);
  return __real_ol_attr_get(reader, name, kind);
}

__typeof__(ol_attr_int) __real_ol_attr_int, __wrap_ol_attr_int;
int64_t __wrap_ol_attr_int(ol_attr_reader *reader, const char *name, int64_t fallback) {
  hear(name, OL_ATTR_INT);
  return __real_ol_attr_int(reader, name, fallback);
}

__typeof__(ol_attr_bool) __real_ol_attr_bool, __wrap_ol_attr_bool;
bool __wrap_ol_attr_bool(ol_attr_reader *reader, const char *name, bool fallback) {
  hear(name, OL_ATTR_INT);
  return __real_ol_attr_bool(reader, name, fallback);
}

__typeof__(ol_attr_float) __real_ol_attr_float, __wrap_ol_attr_float;
float __wrap_ol_attr_float(ol_attr_reader *reader, const char *name, float fallback) {
  hear(name, OL_ATTR_FLOAT);
  return __real_ol_attr_float(reader, name, fallback);
}

__typeof__(ol_attr_ints) __real_ol_attr_ints, __wrap_ol_attr_ints;
ol_int_list __wrap_ol_attr_ints(ol_attr_reader *reader, const char *name) {
  hear(name, OL_ATTR_INTS);
  return __real_ol_attr_ints(reader, name);
}

__typeof__(ol_attr_choice) __real_ol_attr_choice, __wrap_ol_attr_choice;
int __wrap_ol_attr_choice(ol_attr_reader *reader, const char *name, const char *const *choices) {
  question *q = hear(name, OL_ATTR_STRING);
  for (size_t i = 0; q && i < MOST_CHOICES && choices[i]; i++) {
    q->choices[i] = choices[i];
    q->choice_count = i + 1;
  }
  return __real_ol_attr_choice(reader, name, choices);
}

void hear_questions(const ol_op *op, ol_attrs attrs, int opset, questions *heard) {
  heard->count = 0;
  if (!op->parse) return;
  ol_arena arena = {0};
  void *params = ol_arena_alloc(&arena, 1, op->params_size);
  FUZZ_CHECK(params);
  ol_attr_reader reader = {.attrs = attrs, .opset = opset, .arena = &arena};
  listener = heard;
  op->parse(&reader, params);
  listener = NULL;
  ol_status_free(reader.status);
  ol_arena_release(&arena);
}
