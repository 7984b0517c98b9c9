/* StringConcat and StringSplit, which work on bytes. */
#include <string.h>

#include "base/text.h"
#include "ops/text/tokens.h"

static ol_status concat_infer(ol_infer *c) {
  return ol_broadcast_shapes(c->in[0], c->in[1], &c->out[0]);
}

/* The element of `x` that is broadcast to element `index` of a tensor of type `whole`. */
static ol_string broadcast_element(const ol_tensor *x, const ol_type *whole, size_t index) {
  size_t offset = 0;
  size_t stride = 1;
  for (int back = 1; back <= x->type.rank; back++) {
    size_t own = (size_t)x->type.dims[x->type.rank - back];
    size_t full = (size_t)whole->dims[whole->rank - back];
    if (own > 1) offset += index % full * stride;
    index /= full;
    stride *= own;
  }
  return ((const ol_string *)x->data)[offset];
}

static ol_status concat_evaluate(ol_call *c) {
  ol_type type = {ORLOP_STRING};
  OL_TRY(ol_broadcast_shapes(&c->in[0]->type, &c->in[1]->type, &type));
  OL_TRY(ol_type_check_size(&type));
  size_t count = ol_type_count(&type);
  ol_string *joined = OL_NEW(c->scratch, ol_string, count);
  if (!joined) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    ol_string left = broadcast_element(c->in[0], &type, i);
    ol_string right = broadcast_element(c->in[1], &type, i);
    char *bytes = ol_arena_alloc(c->scratch, left.size + right.size, 1);
    if (!bytes) return ol_out_of_memory();
    if (left.size) memcpy(bytes, left.data, left.size);
    if (right.size) memcpy(bytes + left.size, right.data, right.size);
    joined[i] = (ol_string){bytes, left.size + right.size};
  }
  return ol_tensor_from_data(&type, joined, &c->out[0]);
}

const ol_op ol_op_string_concat = {
    .name = "StringConcat",
    .since = 20,
    .inputs = OL_INPUTS({"X", OL_STRING_TYPE}, {"Y", OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = concat_infer,
    .evaluate = concat_evaluate,
};

typedef struct {
  ol_string delimiter; /* if empty, any run of white space */
  uint64_t most_splits;
} split_params;

static void split_parse(ol_attr_reader *reader, void *params) {
  split_params *p = params;
  p->delimiter = ol_attr_text(reader, "delimiter");
  p->most_splits = (uint64_t)ol_attr_int(reader, "maxsplit", -1);
}

static ol_status split_types(ol_infer *c) {
  c->out[1] = *c->in[0];
  c->out[1].dtype = ORLOP_INT64;
  return NULL;
}

static bool is_space(ol_string text, size_t at) {
  char byte = ((const char *)text.data)[at];
  return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* These two return false if memory runs out. */
static bool split_at_spaces(const split_params *p, ol_string text, ol_arena *arena,
                            ol_string_list *tokens) {
  while (text.size && is_space(text, text.size - 1)) text.size--;
  for (size_t begin = 0, splits = 0; begin < text.size; splits++) {
    while (is_space(text, begin)) begin++;
    size_t end = splits == p->most_splits ? text.size : begin;
    while (end < text.size && !is_space(text, end)) end++;
    if (!OL_PUSH(arena, *tokens, ol_substring(text, begin, end))) return false;
    begin = end;
  }
  return true;
}

static bool split_at_delimiters(const split_params *p, ol_string text, ol_arena *arena,
                                ol_string_list *tokens) {
  if (!text.size) return true;
  for (size_t splits = 0; splits < p->most_splits; splits++) {
    const char *found = ol_find_bytes(text, p->delimiter);
    if (!found) break;
    size_t end = (size_t)(found - (const char *)text.data);
    if (!OL_PUSH(arena, *tokens, ol_substring(text, 0, end))) return false;
    text = ol_substring(text, end + p->delimiter.size, text.size);
  }
  return OL_PUSH(arena, *tokens, text);
}

static ol_status split_evaluate(ol_call *c) {
  const split_params *p = c->params;
  const ol_string *x = c->in[0]->data;
  ol_type type = c->in[0]->type;
  type.dtype = ORLOP_INT64;
  OL_TRY(ol_tensor_create(&type, &c->out[1]));
  int64_t *counts = c->out[1]->data;
  ol_string_list tokens = {0};
  for (size_t i = 0, rows = ol_type_count(&type); i < rows; i++) {
    size_t before = tokens.count;
    bool done = p->delimiter.size ? split_at_delimiters(p, x[i], c->scratch, &tokens)
                                  : split_at_spaces(p, x[i], c->scratch, &tokens);
    if (!done) return ol_out_of_memory();
    counts[i] = (int64_t)(tokens.count - before);
  }
  return ol_pad_tokens(c, tokens.items, counts, (ol_string){"", 0});
}

const ol_op ol_op_string_split = {
    .name = "StringSplit",
    .since = 20,
    .inputs = OL_INPUTS({"X", OL_STRING_TYPE}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(split_params),
    .parse = split_parse,
    .types = split_types,
    .infer = ol_infer_tokens,
    .evaluate = split_evaluate,
};
