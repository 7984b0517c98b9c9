/* RegexFullMatch, and ONNX Runtime's Tokenizer. */
#include "ops/ml/lists.h"
#include "ops/text/unicode/regex.h"
#include "ops/text/unicode/utf8.h"

static ol_string read_string(ol_attr_reader *reader, const char *name) {
  const ol_attr *attr = ol_attr_get(reader, name, OL_ATTR_STRING);
  return attr ? (ol_string){attr->string, attr->count} : (ol_string){"", 0};
}

typedef struct {
  const ol_regex *regex;
} match_params;

static void match_parse(ol_attr_reader *reader, void *params) {
  match_params *p = params;
  p->regex = ol_regex_compile(reader, read_string(reader, "pattern"));
}

static ol_status match_types(ol_infer *c) {
  c->out[0] = *c->in[0];
  c->out[0].dtype = ORLOP_BOOL;
  return NULL;
}

/* Bytes that are not UTF-8 match nothing. */
static ol_status match_evaluate(ol_call *c) {
  const match_params *p = c->params;
  const ol_string *x = c->in[0]->data;
  ol_type type = c->in[0]->type;
  type.dtype = ORLOP_BOOL;
  OL_TRY(ol_tensor_from_data(&type, NULL, &c->out[0]));
  ol_matcher *matcher = ol_matcher_create(c->scratch);
  if (!matcher) return ol_out_of_memory();
  for (size_t i = 0, count = ol_type_count(&type); i < count; i++) {
    if (ol_count_characters(x[i]) == SIZE_MAX) continue;
    OL_TRY(ol_regex_matches_all(p->regex, matcher, x[i], (bool *)c->out[0]->data + i));
  }
  return NULL;
}

const ol_op ol_op_regex_full_match = {
    .name = "RegexFullMatch",
    .since = 20,
    .inputs = OL_INPUTS({"X", OL_STRING_TYPE}),
    .params_size = sizeof(match_params),
    .parse = match_parse,
    .types = match_types,
    .evaluate = match_evaluate,
};

/* With neither a token's pattern nor separators, each character is a token. */
typedef struct {
  const ol_regex *token;
  const ol_regex **separators;
  size_t separator_count;
  size_t shortest; /* in characters */
  bool marks_ends;
  ol_string padding;
} tokenizer_params;

static void tokenizer_parse(ol_attr_reader *reader, void *params) {
  tokenizer_params *p = params;
  p->marks_ends = ol_attr_bool(reader, "mark", false);
  p->padding = read_string(reader, "pad_value");
  int64_t shortest = ol_attr_int(reader, "mincharnum", 1);
  if (shortest < 1) ol_attr_reject(reader, "attribute 'mincharnum' must be positive");
  p->shortest = (size_t)shortest;

  ol_array given = ol_attr_array_of(reader, "separators", OL_STRING_TYPE);
  const ol_string *separators = given.data;
  if (!given.count) {
    ol_string token = read_string(reader, "tokenexp");
    if (!token.size) ol_attr_reject(reader, "it needs the attribute 'separators' or 'tokenexp'");
    bool any_character = token.size == 1 && *(const char *)token.data == '.';
    if (!any_character) p->token = ol_regex_compile(reader, token);
  } else if (given.count > 1 || separators[0].size) {
    p->separators = ol_attr_alloc(reader, given.count, sizeof(ol_regex *));
    p->separator_count = given.count;
    for (size_t i = 0; i < given.count && !reader->status; i++) {
      p->separators[i] = ol_regex_compile(reader, separators[i]);
    }
  }
}

typedef struct {
  const tokenizer_params *params;
  ol_arena *arena;
  ol_matcher *matcher;
  ol_string_list tokens;
  ol_string_list pieces; /* that the next separator has yet to split */
} tokenizer;

static ol_status add_token(tokenizer *t, ol_string token) {
  return OL_PUSH(t->arena, t->tokens, token) ? NULL : ol_out_of_memory();
}

static bool is_long_enough(const tokenizer *t, ol_string token) {
  return ol_count_characters(token) >= t->params->shortest;
}

/* Past the end of the text if `at` is its end. */
static size_t after_character(ol_string text, size_t at) {
  int32_t character;
  return at + (at < text.size ? ol_read_character(text, at, &character) : 1);
}

static ol_status add_characters(tokenizer *t, ol_string text) {
  for (size_t at = 0, end; at < text.size; at = end) {
    end = after_character(text, at);
    OL_TRY(add_token(t, ol_substring(text, at, end)));
  }
  return NULL;
}

static ol_status add_matches(tokenizer *t, ol_string text) {
  for (size_t at = 0; at < text.size;) {
    ol_match match;
    OL_TRY(ol_regex_search(t->params->token, t->matcher, text, at, &match));
    if (!match.found) break;
    ol_string token = ol_substring(text, match.begin, match.end);
    bool counts = is_long_enough(t, token);
    if (counts) OL_TRY(add_token(t, token));
    at = counts ? match.end : after_character(text, match.begin);
  }
  return NULL;
}

static ol_status add_between(tokenizer *t, const ol_regex *separator, ol_string text) {
  for (size_t at = 0; at < text.size;) {
    ol_match match;
    OL_TRY(ol_regex_search(separator, t->matcher, text, at, &match));
    if (!match.found) match.begin = match.end = text.size;
    ol_string token = ol_substring(text, at, match.begin);
    if (is_long_enough(t, token)) OL_TRY(add_token(t, token));
    at = match.end > match.begin ? match.end : after_character(text, match.end);
  }
  return NULL;
}

/* Each separator splits what those before it have left. */
static ol_status add_separated(tokenizer *t, ol_string text) {
  size_t first = t->tokens.count;
  OL_TRY(add_token(t, text));
  for (size_t s = 0; s < t->params->separator_count; s++) {
    t->pieces.count = 0;
    for (size_t i = first; i < t->tokens.count; i++) {
      if (!OL_PUSH(t->arena, t->pieces, t->tokens.items[i])) return ol_out_of_memory();
    }
    t->tokens.count = first;
    for (size_t i = 0; i < t->pieces.count; i++) {
      OL_TRY(add_between(t, t->params->separators[s], t->pieces.items[i]));
    }
  }
  return NULL;
}

static ol_status tokenize(tokenizer *t, ol_string text) {
  const tokenizer_params *p = t->params;
  OL_TRY(ol_check_utf8(text));
  if (p->marks_ends) OL_TRY(add_token(t, (ol_string){"\x02", 1}));
  if (p->token) {
    OL_TRY(add_matches(t, text));
  } else {
    OL_TRY(p->separator_count ? add_separated(t, text) : add_characters(t, text));
  }
  return p->marks_ends ? add_token(t, (ol_string){"\x03", 1}) : NULL;
}

static ol_status tokenizer_evaluate(ol_call *c) {
  const tokenizer_params *p = c->params;
  size_t rows = ol_type_count(&c->in[0]->type);
  int64_t *counts = OL_NEW(c->scratch, int64_t, rows);
  tokenizer t = {p, c->scratch, ol_matcher_create(c->scratch)};
  if (!counts || !t.matcher) return ol_out_of_memory();
  for (size_t i = 0; i < rows; i++) {
    size_t before = t.tokens.count;
    OL_TRY(tokenize(&t, ((const ol_string *)c->in[0]->data)[i]));
    counts[i] = (int64_t)(t.tokens.count - before);
  }
  bool only_marks = p->marks_ends && t.tokens.count == 2 * rows;
  for (size_t i = 0; only_marks && i < rows; i++) counts[i] = 0;
  return ol_pad_tokens(c, t.tokens.items, counts, p->padding);
}

const ol_op ol_op_tokenizer = {
    .name = "Tokenizer",
    .domain = "com.microsoft",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(tokenizer_params),
    .parse = tokenizer_parse,
    .infer = ol_infer_tokens,
    .evaluate = tokenizer_evaluate,
};
