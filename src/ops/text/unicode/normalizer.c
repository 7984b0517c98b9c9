/* StringNormalizer. Case follows Unicode's one-to-one mappings, whatever the locale. */
#include "ops/ml/keys.h"
#include "ops/text/unicode/utf8.h"

typedef enum { KEEP_CASE, LOWER, UPPER } case_change;

typedef struct {
  case_change change;
  case_change to_compare; /* what the stop words have undergone */
  ol_key_index stop_words;
} normalizer_params;

static int32_t with_case(int32_t character, case_change change) {
  const int32_t sharp_s = 0xDF; /* Unicode gives it no single capital, but utf8proc does */
  if (change == LOWER) return utf8proc_tolower(character);
  return character == sharp_s ? character : utf8proc_toupper(character);
}

static ol_status change_case(ol_arena *arena, case_change change, ol_string *text) {
  if (change == KEEP_CASE) return NULL;
  OL_TRY(ol_check_utf8(*text));
  uint8_t *bytes = ol_arena_alloc(arena, text->size, 2); /* no character doubles in size */
  if (!bytes) return ol_out_of_memory();
  size_t size = 0;
  for (size_t at = 0; at < text->size;) {
    int32_t character;
    at += ol_read_character(*text, at, &character);
    size += (size_t)utf8proc_encode_char(with_case(character, change), bytes + size);
  }
  *text = (ol_string){bytes, size};
  return NULL;
}

static void normalizer_parse(ol_attr_reader *reader, void *params) {
  static const char *const changes[] = {"NONE", "LOWER", "UPPER", NULL};
  normalizer_params *p = params;
  p->change = (case_change)ol_attr_choice(reader, "case_change_action", changes);
  ol_array given = ol_attr_array_of(reader, "stopwords", OL_STRING_TYPE);
  if (given.count && !ol_attr_bool(reader, "is_case_sensitive", false)) p->to_compare = LOWER;
  ol_string *words = ol_attr_alloc(reader, given.count, sizeof *words);
  for (size_t i = 0; i < given.count && !reader->status; i++) {
    words[i] = ((const ol_string *)given.data)[i];
    reader->status = change_case(reader->arena, p->to_compare, &words[i]);
  }
  p->stop_words = ol_index_keys(reader, (ol_array){ORLOP_STRING, given.count, words});
}

static ol_status check_one_row(const ol_type *x) {
  if (x->rank == 1 || (x->rank == 2 && !ol_dims_differ(x->dims[0], 1))) return NULL;
  return OL_BAD_INPUT("the input is %s, but must be a vector or one row", ol_describe(x).text);
}

static ol_status normalizer_infer(ol_infer *c) {
  OL_TRY(check_one_row(c->in[0]));
  ol_type_set_rank(&c->out[0], c->in[0]->rank);
  if (c->out[0].rank == 2) c->out[0].dims[0] = 1;
  return NULL;
}

static ol_status normalizer_evaluate(ol_call *c) {
  const normalizer_params *p = c->params;
  const ol_string *x = c->in[0]->data;
  ol_type type = c->in[0]->type;
  OL_TRY(check_one_row(&type));
  size_t count = ol_type_count(&type);
  ol_string *kept = OL_NEW(c->scratch, ol_string, count + 1);
  if (!kept) return ol_out_of_memory();
  int64_t length = 0;
  for (size_t i = 0; i < count; i++) {
    ol_string compared = x[i];
    OL_TRY(change_case(c->scratch, p->to_compare, &compared));
    if (ol_find_key(&p->stop_words, ORLOP_STRING, &compared, 0) != OL_NOT_FOUND) continue;
    kept[length] = x[i];
    OL_TRY(change_case(c->scratch, p->change, &kept[length++]));
  }
  type.dims[type.rank - 1] = OL_MAX(length, 1); /* if nothing is left, one empty string */
  return ol_tensor_from_data(&type, kept, &c->out[0]);
}

const ol_op ol_op_string_normalizer = {
    .name = "StringNormalizer",
    .since = 10,
    .inputs = OL_INPUTS({"X", OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(normalizer_params),
    .parse = normalizer_parse,
    .infer = normalizer_infer,
    .evaluate = normalizer_evaluate,
};
