#include "ops/text/unicode/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

enum {
  BACKTRACKING_STEPS = 100000,
  BACKTRACKING_KIBIBYTES = 4096,
  AUTOMATON_INTS = 16384 /* six for each state that is live at once */
};

struct ol_regex {
  pcre2_code *code;
};

static void *arena_alloc(size_t size, void *arena) {
  return ol_arena_alloc(arena, size, 1);
}

static void arena_free(void *block, void *arena) {}

/* Rewrites a pattern where PCRE2 would read it otherwise than RE2, and refuses what RE2 lacks. */
typedef struct {
  const char *next, *end;
  char *written;
  bool in_class;
  bool after_repeat;
  bool after_set; /* in a class: after one such as \w or [:alpha:] */
} translation;

/* No piece of a pattern grows by more than this factor. */
#define MAX_GROWTH 8

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool comes(const translation *t, const char *text) {
  return (size_t)(t->end - t->next) >= strlen(text) && memcmp(t->next, text, strlen(text)) == 0;
}

/* Whether the byte `ahead` of the next exists, and is among `bytes`. */
static bool has_at(const translation *t, size_t ahead, const char *bytes) {
  return ahead < (size_t)(t->end - t->next) && t->next[ahead] && strchr(bytes, t->next[ahead]);
}

/* How far ahead the first byte from `ahead` on lies that is not among `bytes`. */
static size_t skip(const translation *t, size_t ahead, const char *bytes) {
  while (has_at(t, ahead, bytes)) ahead++;
  return ahead;
}

static void copy(translation *t, size_t count) {
  while (count-- && t->next < t->end) *t->written++ = *t->next++;
}

static void copy_through(translation *t, const char *last) {
  while (t->next < t->end && !comes(t, last)) copy(t, 1);
  copy(t, strlen(last));
}

static void copy_as_literal(translation *t) {
  *t->written++ = '\\';
  copy(t, 1);
}

static void replace_escape(translation *t, const char *text) {
  t->written = stpcpy(t->written, text);
  t->next += 2;
}

static bool translate_escape(translation *t) {
  bool is_known = !has_at(t, 1, LETTERS) || has_at(t, 1, "aAbBdDEfnpPQrsStvwWxz");
  t->after_set = t->in_class && has_at(t, 1, "dDpPsSwW");
  if (comes(t, "\\s")) { /* RE2's has no vertical tab */
    replace_escape(t, t->in_class ? "\\t\\n\\f\\r\\x20" : "[\\t\\n\\f\\r ]");
  } else if (comes(t, "\\S")) {
    replace_escape(t, t->in_class ? "\\S\\x0b" : "[\\S\\x0b]");
  } else if (comes(t, "\\v")) {
    replace_escape(t, "\\x0b");
  } else if (comes(t, "\\Q")) {
    copy_through(t, "\\E");
  } else if (comes(t, "\\p{") || comes(t, "\\P{") || comes(t, "\\x{")) {
    copy_through(t, "}");
  } else {
    copy(t, has_at(t, 1, "pP") ? 3 : 2);
  }
  return is_known;
}

/* RE2 has names and flags, but no lookaround, recursion, conditions or verbs. */
static bool translate_group(translation *t) {
  static const char *const lacking[] = {"(*", "(?<=", "(?<!", "(?<*"};
  for (size_t i = 0; i < OL_COUNT(lacking); i++) {
    if (comes(t, lacking[i])) return false;
  }
  bool has_flags = comes(t, "(?") && !comes(t, "(?P<") && !comes(t, "(?<");
  copy(t, comes(t, "(?") ? 2 : 1);
  if (!has_flags) return true;
  copy(t, skip(t, 0, "imsU-"));
  return comes(t, ":") || comes(t, ")");
}

/* PCRE2 would take "[:", "[." and "[=" for the start of one of POSIX's names. */
static void open_class(translation *t) {
  t->in_class = true;
  copy(t, comes(t, "[^") ? 2 : 1);
  if (has_at(t, 0, "]:.=")) copy_as_literal(t);
}

static bool comes_named_set(const translation *t) {
  if (!comes(t, "[:")) return false;
  size_t end = skip(t, 2, "^" LETTERS);
  return has_at(t, end, ":") && has_at(t, end + 1, "]");
}

/* In RE2, a hyphen after a set starts no range. */
static bool translate_class_member(translation *t) {
  bool after_set = t->after_set;
  if (comes(t, "\\")) return translate_escape(t);
  t->after_set = comes_named_set(t);
  if (t->after_set) {
    copy_through(t, "]");
  } else if (comes(t, "[") || (after_set && comes(t, "-"))) {
    copy_as_literal(t);
  } else {
    t->in_class = !comes(t, "]");
    copy(t, 1);
  }
  return true;
}

/* The length of the *, +, ?, {n}, {n,} or {n,m} that comes next, or 0 if none does. */
static size_t repeat_length(const translation *t) {
  if (has_at(t, 0, "*+?")) return 1;
  if (!comes(t, "{") || !has_at(t, 1, DIGITS)) return 0;
  size_t end = skip(t, 1, DIGITS);
  if (has_at(t, end, ",")) end = skip(t, end + 1, DIGITS);
  return has_at(t, end, "}") ? end + 1 : 0;
}

static bool translate_piece(translation *t) {
  if (t->in_class) return translate_class_member(t);
  bool is_possessive = t->after_repeat && comes(t, "+");
  size_t repeat = repeat_length(t);
  t->after_repeat = repeat > 0;
  if (comes(t, "\\")) return translate_escape(t);
  if (comes(t, "(")) return translate_group(t);
  if (repeat) {
    copy(t, repeat);
  } else if (comes(t, "[")) {
    open_class(t);
  } else if (comes(t, "{")) { /* from 10.43 on, PCRE2 has more repeats, such as {,m} */
    copy_as_literal(t);
  } else {
    copy(t, 1);
  }
  return !is_possessive;
}

static void reject(ol_attr_reader *reader, ol_string pattern, const char *reason) {
  ol_attr_reject(reader, "the pattern '%.*s' is invalid: %s", (int)OL_MIN(pattern.size, 200),
                 (const char *)pattern.data, reason);
}

static pcre2_code *compile(ol_attr_reader *reader, ol_string pattern, ol_string translated) {
  pcre2_general_context *memory =
      pcre2_general_context_create(arena_alloc, arena_free, reader->arena);
  pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
  int error = PCRE2_ERROR_HEAP_FAILED;
  if (context) {
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    uint32_t options =
        PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX | PCRE2_NO_AUTO_POSSESS;
    size_t offset;
    pcre2_code *code =
        pcre2_compile(translated.data, translated.size, options, &error, &offset, context);
    if (code) return code;
  }
  if (error == PCRE2_ERROR_HEAP_FAILED) {
    reader->status = ol_out_of_memory();
  } else {
    PCRE2_UCHAR reason[160];
    pcre2_get_error_message(error, reason, sizeof reason);
    reject(reader, pattern, (const char *)reason);
  }
  return NULL;
}

const ol_regex *ol_regex_compile(ol_attr_reader *reader, ol_string pattern) {
  pattern = ol_substring(pattern, 0, pattern.size);
  ol_regex *regex = ol_attr_alloc(reader, 1, sizeof *regex);
  char *translated = ol_attr_alloc(reader, pattern.size + 1, MAX_GROWTH);
  translation t = {pattern.data, (const char *)pattern.data + pattern.size, translated};
  while (t.next < t.end && !reader->status) {
    if (!translate_piece(&t)) reject(reader, pattern, "it is not in RE2's syntax");
  }
  if (reader->status) return NULL;
  regex->code = compile(reader, pattern, (ol_string){translated, (size_t)(t.written - translated)});
  uint32_t references = 0;
  if (regex->code) pcre2_pattern_info(regex->code, PCRE2_INFO_BACKREFMAX, &references);
  if (references) reject(reader, pattern, "RE2's syntax has no back references");
  return reader->status ? NULL : regex;
}

struct ol_matcher {
  pcre2_match_data *data;
  pcre2_match_context *limits;
  int *states;
};

ol_matcher *ol_matcher_create(ol_arena *arena) {
  ol_matcher *matcher = OL_NEW(arena, ol_matcher, 1);
  pcre2_general_context *memory = pcre2_general_context_create(arena_alloc, arena_free, arena);
  if (!matcher || !memory) return NULL;
  *matcher = (ol_matcher){pcre2_match_data_create(1, memory), pcre2_match_context_create(memory),
                          OL_NEW(arena, int, AUTOMATON_INTS)};
  if (!matcher->data || !matcher->limits || !matcher->states) return NULL;
  pcre2_set_match_limit(matcher->limits, BACKTRACKING_STEPS);
  pcre2_set_heap_limit(matcher->limits, BACKTRACKING_KIBIBYTES);
  return matcher;
}

static ol_status match_error(int code) {
  if (code >= 0 || code == PCRE2_ERROR_NOMATCH) return NULL;
  if (code == PCRE2_ERROR_NOMEMORY) return ol_out_of_memory();
  return OL_BAD_INPUT("matching the pattern to a string takes too much work");
}

/* Follows all ways to match at once, as RE2 does, and so finds the longest. */
static ol_status run_automaton(const ol_regex *regex, ol_matcher *matcher, ol_string text,
                               size_t from, uint32_t options, ol_match *match) {
  int code = pcre2_dfa_match(regex->code, text.size ? text.data : "", text.size, from,
                             options | PCRE2_NO_UTF_CHECK, matcher->data, NULL, matcher->states,
                             AUTOMATON_INTS);
  const size_t *span = pcre2_get_ovector_pointer(matcher->data);
  *match = code >= 0 ? (ol_match){true, span[0], span[1]} : (ol_match){false};
  return match_error(code);
}

/* Backtracking is the quicker on most patterns, but takes exponential time on some. */
ol_status ol_regex_matches_all(const ol_regex *regex, ol_matcher *matcher, ol_string text,
                               bool *matches) {
  int code = pcre2_match(regex->code, text.size ? text.data : "", text.size, 0,
                         PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_NO_UTF_CHECK, matcher->data,
                         matcher->limits);
  *matches = code >= 0;
  if (code != PCRE2_ERROR_MATCHLIMIT && code != PCRE2_ERROR_HEAPLIMIT) return match_error(code);
  ol_match match;
  OL_TRY(run_automaton(regex, matcher, text, 0, PCRE2_ANCHORED, &match));
  *matches = match.found && match.end == text.size;
  return NULL;
}

ol_status ol_regex_search(const ol_regex *regex, ol_matcher *matcher, ol_string text, size_t from,
                          ol_match *match) {
  return run_automaton(regex, matcher, text, from, 0, match);
}
