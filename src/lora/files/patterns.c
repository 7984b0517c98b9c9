#include "lora/files/patterns.h"

#include <string.h>

#ifdef OL_WITH_PCRE2
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#endif

#define SPECIAL "\\^$|?*+()[]{}"

struct ol_module_pattern {
  const char *key;
  bool is_plain;
#ifdef OL_WITH_PCRE2
  pcre2_code *code;
  pcre2_match_data *data;
  pcre2_match_context *limits;
#endif
};

#ifdef OL_WITH_PCRE2

enum { MATCH_STEPS = 100000, MATCH_KIBIBYTES = 1024 };

static void *allocate(size_t size, void *arena) {
  return ol_arena_alloc(arena, size, 1);
}

static void leave_to_arena(void *block, void *arena) {}

static ol_status regex_error(const ol_module_pattern *pattern, int error) {
  if (error == PCRE2_ERROR_HEAP_FAILED || error == PCRE2_ERROR_NOMEMORY) return ol_out_of_memory();
  PCRE2_UCHAR reason[160];
  pcre2_get_error_message(error, reason, sizeof reason);
  return ol_error(ORLOP_INVALID_DATA, "the pattern '%s' cannot be used: %s", pattern->key,
                  (const char *)reason);
}

static ol_status compile_regex(ol_arena *arena, ol_module_pattern *pattern) {
  /* Python takes this for a repeat, and PCRE2 does only from version 10.43. */
  if (strstr(pattern->key, "{,")) {
    return ol_error(ORLOP_UNSUPPORTED, "in the pattern '%s', write '{0,' for '{,'", pattern->key);
  }
  const char *text = ol_arena_concat(arena, "(.*\\.)?(", pattern->key);
  if (text) text = ol_arena_concat(arena, text, ")$");
  pcre2_general_context *memory = pcre2_general_context_create(allocate, leave_to_arena, arena);
  if (!text || !memory) return ol_out_of_memory();
  pcre2_compile_context *context = pcre2_compile_context_create(memory);
  pattern->data = pcre2_match_data_create(1, memory);
  pattern->limits = pcre2_match_context_create(memory);
  if (!context || !pattern->data || !pattern->limits) return ol_out_of_memory();
  pcre2_set_match_limit(pattern->limits, MATCH_STEPS);
  pcre2_set_heap_limit(pattern->limits, MATCH_KIBIBYTES);

  int error;
  size_t offset;
  pattern->code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                PCRE2_ANCHORED | PCRE2_UTF | PCRE2_UCP, &error, &offset, context);
  return pattern->code ? NULL : regex_error(pattern, error);
}

static ol_status match_regex(ol_module_pattern *pattern, const char *module, bool *matches) {
  int result = pcre2_match(pattern->code, (PCRE2_SPTR)module, PCRE2_ZERO_TERMINATED, 0, 0,
                           pattern->data, pattern->limits);
  *matches = result >= 0;
  return *matches || result == PCRE2_ERROR_NOMATCH ? NULL : regex_error(pattern, result);
}

#else

static ol_status compile_regex(ol_arena *arena, ol_module_pattern *pattern) {
  return ol_error(ORLOP_UNSUPPORTED,
                  "the pattern '%s' needs PCRE2, which this build of Orlop lacks", pattern->key);
}

static ol_status match_regex(ol_module_pattern *pattern, const char *module, bool *matches) {
  return compile_regex(NULL, pattern);
}

#endif

static bool is_plain(const char *key) {
  for (const char *c = key + (*key == '^'); *c; c++) {
    if (c[0] == '\\' && c[1] && strchr("." SPECIAL, c[1])) {
      c++;
    } else if (strchr(SPECIAL, *c)) {
      return false;
    }
  }
  return true;
}

static bool plain_matches_all(const char *key, const char *text) {
  for (; *key && *text; key++, text++) {
    if (*key == '.') continue;
    if (*key == '\\') key++;
    if (*key != *text) return false;
  }
  return !*key && !*text;
}

static bool plain_matches(const char *key, const char *module) {
  if (*key == '^') return plain_matches_all(key + 1, module);
  for (const char *dot = strchr(module, '.'); dot; dot = strchr(dot + 1, '.')) {
    if (plain_matches_all(key, dot + 1)) return true;
  }
  return plain_matches_all(key, module);
}

ol_status ol_module_pattern_compile(ol_arena *arena, const char *key, ol_module_pattern **pattern) {
  *pattern = OL_NEW(arena, ol_module_pattern, 1);
  if (!*pattern) return ol_out_of_memory();
  **pattern = (ol_module_pattern){.key = key, .is_plain = is_plain(key)};
  return (*pattern)->is_plain ? NULL : compile_regex(arena, *pattern);
}

ol_status ol_module_pattern_matches(ol_module_pattern *pattern, const char *module, bool *matches) {
  *matches = strcmp(pattern->key, module) == 0;
  if (*matches) return NULL;
  if (!pattern->is_plain) return match_regex(pattern, module, matches);
  *matches = plain_matches(pattern->key, module);
  return NULL;
}

const char *ol_module_pattern_for(ol_arena *arena, const char *module) {
  char *key = ol_arena_alloc(arena, strlen(module) + 1, 2);
  if (!key) return NULL;
  char *next = key;
  *next++ = '^';
  for (const char *c = module; *c; c++) {
    if (strchr("." SPECIAL, *c)) *next++ = '\\';
    *next++ = *c;
  }
  return key;
}
