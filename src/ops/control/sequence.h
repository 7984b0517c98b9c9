/* What the sequence operators share with their gradients. */
#ifndef OL_OPS_CONTROL_SEQUENCE_H
#define OL_OPS_CONTROL_SEQUENCE_H

#include "ops/control/pieces.h"

static inline size_t ol_sequence_length(const ol_tensor *sequence) {
  return (size_t)sequence->type.dims[0];
}

ol_status ol_sequence_types(ol_infer *c);

/* The place that `given` names, which is below `end`; by default, the last such place. */
ol_status ol_read_position(const ol_tensor *given, size_t length, size_t end, size_t *position);

/* Sets the first output to the first input with `inserted` put at `position`, or if that is NULL,
 * without the item there. */
ol_status ol_splice(ol_call *c, size_t position, ol_tensor *inserted);

typedef struct {
  int64_t axis;
  bool keeps_axis; /* the pieces have it */
} ol_piece_params;

void ol_concat_from_sequence_parse(ol_attr_reader *reader, void *params);
void ol_split_to_sequence_parse(ol_attr_reader *reader, void *params);

/* The size of piece `index`, when `left` places are left. `split` is NULL for pieces of 1, a scalar
 * with the size of every piece but the last, or a vector with each piece's. */
int64_t ol_piece_size(const ol_tensor *split, size_t index, int64_t left);

void ol_sequence_construct_grad(ol_builder *b, ol_grad *g);
void ol_sequence_at_grad(ol_builder *b, ol_grad *g);
void ol_sequence_insert_grad(ol_builder *b, ol_grad *g);
void ol_sequence_erase_grad(ol_builder *b, ol_grad *g);
void ol_concat_from_sequence_grad(ol_builder *b, ol_grad *g);
void ol_split_to_sequence_grad(ol_builder *b, ol_grad *g);

#endif
