#include "base/results.h"

#include "base/console.h"

#ifdef CLI_MINIMAL

void results_start(void) {
  fail("the minimal build of Orlop has no --json");
}

bool results_are_wanted(void) {
  return false;
}

void results_finish(void) {}
void results_drop(void) {}
void put_text(const char *key, const char *text) {}
void put_number(const char *key, double number) {}
void put_integer(const char *key, int64_t number) {}
void put_bool(const char *key, bool truth) {}
void results_open_object(const char *key) {}
void results_open_list(const char *key) {}
void results_close(void) {}

#else

#include <assert.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"

static json_t *open_values[8];
static size_t depth;

bool results_are_wanted(void) {
  return depth > 0;
}

static void put(const char *key, json_t *value) {
  if (!depth) {
    json_decref(value);
    return;
  }
  json_t *parent = open_values[depth - 1];
  if (key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value)) {
    fail("out of memory");
  }
}

void put_text(const char *key, const char *text) {
  if (!depth) return;
  json_t *value = json_string(text);
  if (!value) {
    char *valid = valid_text(text);
    value = json_string(valid);
    free(valid);
  }
  put(key, value);
}

void put_number(const char *key, double number) {
  put(key, isfinite(number) ? json_real(number) : json_null());
}

void put_integer(const char *key, int64_t number) {
  put(key, json_integer(number));
}

void put_bool(const char *key, bool truth) {
  put(key, json_boolean(truth));
}

static void open_value(const char *key, json_t *value) {
  assert(depth < COUNT(open_values));
  put(key, value);
  if (depth) open_values[depth++] = value;
}

void results_open_object(const char *key) {
  open_value(key, json_object());
}

void results_open_list(const char *key) {
  open_value(key, json_array());
}

void results_close(void) {
  if (depth > 1) depth--;
}

/* As ASCII, so that no name in it can drive a terminal. */
void results_finish(void) {
  if (!depth) return;
  json_dumpf(open_values[0], stdout, JSON_ENSURE_ASCII);
  putchar('\n');
  results_drop();
}

void results_drop(void) {
  if (depth) json_decref(open_values[0]);
  depth = 0;
}

static void finish_with_error(const char *message) {
  depth = MIN(depth, 1);
  put_text("error", message);
  results_finish();
}

void results_start(void) {
  open_values[depth++] = json_object();
  say_to(TO_ERRORS);
  before_failing(finish_with_error);
}

#endif
