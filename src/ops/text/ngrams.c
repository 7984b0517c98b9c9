/* TfIdfVectorizer. The pool's n-grams form a trie over the numbers of their tokens. */
#include <string.h>

#include "ops/ml/keys.h"
#include "ops/ml/ml.h"

/* A node of the trie. The root has no node, and its children's `parent` is NULL. */
typedef struct gram {
  struct {
    const struct gram *parent;
    size_t token;
  } key;
  size_t column; /* OL_NOT_FOUND if it only starts longer n-grams */
  float weight;
} gram;

typedef enum { TF, IDF, TFIDF } weighting;

typedef struct {
  weighting mode;
  size_t shortest, longest, most_skipped;
  size_t width;
  ol_array weights; /* of the pool's n-grams */
  ol_key_index tokens;
  ol_map trie;
} ngram_params;

static gram *find_gram(const ngram_params *p, const gram *parent, size_t token) {
  gram wanted = {{parent, token}};
  return ol_map_get_bytes(&p->trie, (ol_bytes){&wanted.key, sizeof wanted.key});
}

static void add_gram(ol_attr_reader *reader, ngram_params *p, size_t first, size_t length,
                     size_t column, float weight) {
  ol_array pool = p->tokens.keys;
  gram *node = NULL;
  for (size_t i = first; i < first + length; i++) {
    const gram *parent = node;
    size_t token = ol_find_key(&p->tokens, pool.dtype, pool.data, i);
    node = find_gram(p, parent, token);
    if (node) continue;
    node = ol_attr_alloc(reader, 1, sizeof *node);
    if (!node) return;
    *node = (gram){{parent, token}, OL_NOT_FOUND};
    if (!ol_map_put_bytes(&p->trie, reader->arena, (ol_bytes){&node->key, sizeof node->key},
                          node)) {
      reader->status = ol_out_of_memory();
      return;
    }
  }
  if (!node) return;
  node->column = column;
  node->weight = weight;
}

static void parse_pool(ol_attr_reader *reader, ngram_params *p, ol_int_list columns) {
  ol_int_list starts = ol_attr_ints(reader, "ngram_counts");
  size_t pool_size = p->tokens.keys.count;
  size_t grams = 0;
  for (size_t length = 1; length <= starts.count && !reader->status; length++) {
    size_t begin = (size_t)starts.items[length - 1];
    size_t end = length < starts.count ? (size_t)starts.items[length] : pool_size;
    if (begin > end || end > pool_size || (end - begin) % length) {
      ol_attr_reject(reader, "attribute 'ngram_counts' does not fit the pool");
    }
    for (size_t at = begin; at < end && !reader->status; at += length, grams++) {
      if (grams >= columns.count) continue;
      float weight = p->weights.count ? (float)ol_array_number(p->weights, grams) : 1;
      add_gram(reader, p, at, length, (size_t)columns.items[grams], weight);
    }
  }
  ol_attr_check_count(reader, "ngram_indexes", columns.count, grams);
}

static size_t read_at_least(ol_attr_reader *reader, const char *name, size_t least) {
  ol_attr_require(reader, name);
  int64_t number = ol_attr_int(reader, name, 0);
  if (number < (int64_t)least) {
    ol_attr_reject(reader, "attribute '%s' must be at least %zu", name, least);
  }
  return (size_t)number;
}

static void ngram_parse(ol_attr_reader *reader, void *params) {
  static const char *const modes[] = {"TF", "IDF", "TFIDF", NULL};
  ngram_params *p = params;
  p->mode = (weighting)ol_attr_choice(reader, "mode", modes);
  p->shortest = read_at_least(reader, "min_gram_length", 1);
  p->longest = read_at_least(reader, "max_gram_length", p->shortest);
  p->most_skipped = read_at_least(reader, "max_skip_count", 0);
  ol_int_list columns = ol_attr_ints(reader, "ngram_indexes");
  for (size_t i = 0; i < columns.count; i++) {
    if ((uint64_t)columns.items[i] >= OL_MAX_ELEMENTS) {
      ol_attr_reject(reader, "attribute 'ngram_indexes' is out of range");
    }
    p->width = OL_MAX(p->width, (size_t)columns.items[i] + 1);
  }
  if (p->mode != TF) p->weights = ol_attr_array_of(reader, "weights", OL_F32_TYPE);
  if (p->weights.count) ol_attr_check_count(reader, "weights", p->weights.count, columns.count);
  p->tokens = ol_index_keys(reader, OL_ONE_ARRAY(reader, "pool_strings", "pool_int64s"));
  parse_pool(reader, p, columns);
}

static ol_status ngram_types(ol_infer *c) {
  const ngram_params *p = c->params;
  c->out[0].dtype = ORLOP_FLOAT32;
  return ol_check_key_type(&p->tokens, c->in[0]->dtype);
}

static ol_status ngram_infer(ol_infer *c) {
  const ngram_params *p = c->params;
  OL_TRY(ol_check_rows(c->in[0]));
  OL_TRY(ol_infer_same_shape(c));
  c->out[0].dims[c->out[0].rank - 1] = (int64_t)p->width;
  return NULL;
}

typedef struct {
  const ngram_params *params;
  orlop_dtype dtype;
  size_t rows, length;
} ngram_args;

static ol_status ngram_bind(ol_bind *c) {
  const ol_type *x = c->in[0];
  size_t length = (size_t)x->dims[x->rank - 1];
  *(ngram_args *)c->args =
      (ngram_args){c->params, x->dtype, ol_type_span(x, 0, x->rank - 1), length};
  c->scratch_size = c->threads * length * sizeof(size_t);
  return NULL;
}

/* Counts the n-grams whose tokens are `step` apart, if they are at least `shortest` long. */
static void count_grams(const ngram_params *p, const size_t *tokens, size_t length, size_t step,
                        size_t shortest, float *y) {
  for (size_t first = 0; first < length; first++) {
    const gram *node = NULL;
    for (size_t n = 1, at = first; n <= p->longest && at < length; n++, at += step) {
      node = tokens[at] == OL_NOT_FOUND ? NULL : find_gram(p, node, tokens[at]);
      if (!node) break;
      if (n < shortest || node->column == OL_NOT_FOUND) continue;
      y[node->column] = node->weight + (p->mode == IDF ? 0 : y[node->column]);
    }
  }
}

static void vectorize_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const ngram_args *a = r->args;
  const ngram_params *p = a->params;
  for (size_t row = begin; row < end; row++) {
    float *y = (float *)r->out[0] + row * p->width;
    memset(y, 0, p->width * sizeof *y);
    if (!a->length) continue;
    size_t *tokens = (size_t *)r->scratch + thread * a->length;
    for (size_t i = 0; i < a->length; i++) {
      tokens[i] = ol_find_key(&p->tokens, a->dtype, r->in[0], row * a->length + i);
    }
    /* A single token skips nothing, so it counts only once. */
    for (size_t skipped = 0; skipped <= p->most_skipped && skipped < a->length; skipped++) {
      count_grams(p, tokens, a->length, skipped + 1, OL_MAX(p->shortest, skipped ? 2U : 1U), y);
    }
  }
}

static ol_status ngram_run(const ol_run *r) {
  const ngram_args *a = r->args;
  size_t grain = ol_grain(a->length * 64 + a->params->width);
  ol_parallel_ranges(r->pool, a->rows, grain, vectorize_rows, r);
  return NULL;
}

const ol_op ol_op_tf_idf_vectorizer = {
    .name = "TfIdfVectorizer",
    .since = 9,
    .inputs = OL_INPUTS({"X", OL_INDEX_TYPES | OL_STRING_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ngram_params),
    .parse = ngram_parse,
    .types = ngram_types,
    .infer = ngram_infer,
    .args_size = sizeof(ngram_args),
    .bind = ngram_bind,
    .run = ngram_run,
};
