/* The formula that every attention operator expands into: a product, AttentionWeights and another
 * product. Operands are [batch, heads, length, head size]. Keys and values may have fewer heads
 * than the queries, and are never copied for them. */
#ifndef OL_OPS_ATTENTION_FORMULA_H
#define OL_OPS_ATTENTION_FORMULA_H

#include "ops/dimensions.h"

#define OL_ANY_DISTANCE (-1)

/* Which keys each query sees. Each value may be NULL. */
typedef struct {
  /* Added to the scores. Its axes before the last broadcast; keys past its end are hidden. */
  ol_value *bias;
  ol_value *offsets;   /* int64 [batch] or [1]: the position among the keys of the first query */
  ol_value *lengths;   /* likewise: how many keys there are before the padding */
  ol_value *sinks;     /* [heads] or [1]: the score of one more key, whose value is zero */
  int64_t left, right; /* how far a query sees from its own position, or OL_ANY_DISTANCE */
} ol_attention_mask;

#define OL_NO_MASK ((ol_attention_mask){.left = OL_ANY_DISTANCE, .right = OL_ANY_DISTANCE})

/* The attribute "softmax_precision", or ORLOP_UNDEFINED if it is not stated. */
orlop_dtype ol_attr_softmax_precision(ol_attr_reader *reader);

/* The type that the whole formula is computed in. */
orlop_dtype ol_attention_dtype(orlop_dtype queries, orlop_dtype softmax_precision);

/* From [batch, length, heads * head size], and back. */
ol_value *ol_split_heads(ol_builder *b, ol_value *x, int64_t heads);
ol_value *ol_merge_heads(ol_builder *b, ol_value *x);

/* Keys or values after those of `past`, which may be NULL. */
ol_value *ol_after_past(ol_builder *b, ol_value *past, ol_value *x);

/* [batch, heads, queries, keys]. A `scale` of NAN stands for 1 / sqrt(head size). */
ol_value *ol_attention_scores(ol_builder *b, ol_value *q, ol_value *k, float scale);

/* Squeezes the scores into (-cap, cap), if `cap` is positive. */
ol_value *ol_cap_scores(ol_builder *b, ol_value *scores, float cap);

/* Broadcasts the last axis of a bias to the keys `k`, so that a short one is an error in place of
 * hiding keys. */
ol_value *ol_span_keys(ol_builder *b, ol_value *bias, ol_value *k);

/* The scores plus the bias, and -infinity where a key is hidden. */
ol_value *ol_mask_scores(ol_builder *b, ol_value *scores, const ol_attention_mask *mask);

/* The softmax of that. A query that sees no key gets zeros. */
ol_value *ol_attention_weights(ol_builder *b, ol_value *scores, const ol_attention_mask *mask);

ol_value *ol_weigh_values(ol_builder *b, ol_value *weights, ol_value *v);

#endif
