/* Rotary position embeddings. */
#ifndef OL_OPS_ATTENTION_ROTARY_H
#define OL_OPS_ATTENTION_ROTARY_H

#include "ops/dimensions.h"

enum { OL_ROTATE_AS_TABLES = -1, OL_ROTATE_WHOLE_HEAD = 0 };

typedef struct {
  int64_t heads; /* in an input of 3 axes; 0 if each is twice as wide as the tables */
  int64_t width; /* how many elements of a head turn, or one of OL_ROTATE_ */
  bool interleaved;
} ol_rotation;

/* Reads RotaryEmbedding's attributes into an ol_rotation. */
void ol_rotary_parse(ol_attr_reader *reader, void *params);

/* Turns `x`, which is [batch, length, heads * head size] or [batch, heads, length, head size]. The
 * tables are [batch or 1, length, width / 2], or have a row for each of `positions`, if given. */
ol_value *ol_rotate(ol_builder *b, ol_value *x, ol_value *cosines, ol_value *sines,
                    ol_value *positions, ol_rotation rotation);

/* [batch, length] positions that count up from `starts`, which is int64 [batch]. */
ol_value *ol_positions_from(ol_builder *b, ol_value *starts, ol_value *x, int64_t length_axis);

#endif
