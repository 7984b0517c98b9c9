/* ONNX Runtime's Tokenizer. */
#include "ops/contrib/contrib.h"
#include "ops/ml/lists.h"
#include "ops/text/unicode/regex.h"
#include "ops/text/unicode/utf8.h"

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
  p->padding = ol_attr_text(reader, "pad_value");
  int64_t shortest = ol_attr_int(reader, "mincharnum", 1);
  if (shortest < 1) ol_attr_reject(reader, "attribute 'mincharnum' must be positive");
  p->shortest = (size_t)shortest;

  ol_array given = ol_attr_array_of(reader, "separators", OL_STRING_TYPE);
  const ol_string *separators = given.data;
  if (!given.count) {
    ol_string token = ol_attr_text(reader, "tokenexp");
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
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(tokenizer_params),
    .parse = tokenizer_parse,
    .infer = ol_infer_tokens,
    .evaluate = tokenizer_evaluate,
};
