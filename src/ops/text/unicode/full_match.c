/* RegexFullMatch. */
#include "ops/text/unicode/regex.h"
#include "ops/text/unicode/utf8.h"

typedef struct {
  const ol_regex *regex;
} match_params;

static void match_parse(ol_attr_reader *reader, void *params) {
  match_params *p = params;
  p->regex = ol_regex_compile(reader, ol_attr_text(reader, "pattern"));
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
