/* What LinearScan shares with its gradient, whose first inputs and attributes are the same. Each
 * token decays a head's state, writes a value into it under its key, and reads it with queries. */
#ifndef OL_OPS_ATTENTION_LINEAR_H
#define OL_OPS_ATTENTION_LINEAR_H

#include "ops/dimensions.h"

enum { Q, K, V, PAST, DECAY, BETA, OL_SCAN_INPUTS };
enum { OUTPUT, PRESENT, STATES };

typedef struct {
  int64_t query_heads, key_heads, state_heads;
  float scale;
  bool decays, corrects;
} ol_linear_params;

void ol_linear_parse(ol_attr_reader *reader, void *params);

/* The `args` of both operators start with this. Tokens are counted across the samples. */
typedef struct {
  size_t batch, tokens, heads, key_size, value_size;
  size_t heads_per_key, readers; /* the latter: query heads for each state */
  size_t widths[OL_SCAN_INPUTS];
  float scale;
} ol_linear_sizes;

ol_linear_sizes ol_linear_measure(const ol_bind *c);

/* Where a head's part of a token lies in Q, K, V or DECAY; in Q, that of its first reader. */
size_t ol_linear_place(const ol_linear_sizes *s, int input, size_t token, size_t head);

/* y += factor * key * state */
void ol_linear_recall(const ol_linear_sizes *s, const float *state, const float *key, float factor,
                      float *y);

/* state += factor * the outer product of key and value */
void ol_linear_write(const ol_linear_sizes *s, const float *key, const float *value, float factor,
                     float *state);

void ol_linear_decay(const ol_run *r, size_t token, size_t head, float *state);

/* The token's value, less what a delta rule finds under its key in the decayed state. */
void ol_linear_news(const ol_run *r, size_t token, size_t head, const float *state, float *news);

/* How much of the news is written. */
float ol_linear_rate(const ol_run *r, size_t token, size_t head);

/* Takes the state past one token. `news` is scratch for one value. */
void ol_linear_advance(const ol_run *r, size_t token, size_t head, float *state, float *news);

void ol_linear_grad(ol_builder *b, ol_grad *g);

#endif
