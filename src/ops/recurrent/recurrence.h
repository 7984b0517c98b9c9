/* Recurrence runs one direction of an RNN, GRU or LSTM over inputs that are projected already. It
 * has the attributes of the layer, with "cell", "pass" and "saves_values" added. */
#ifndef OL_OPS_RECURRENT_RECURRENCE_H
#define OL_OPS_RECURRENT_RECURRENCE_H

#include "ops/recurrent/gates.h"

typedef enum { OL_CELL_RNN, OL_CELL_GRU, OL_CELL_LSTM } ol_cell;

static inline int64_t ol_cell_gates(ol_cell cell) {
  return cell == OL_CELL_LSTM ? 4 : cell == OL_CELL_GRU ? 3 : 1;
}

typedef enum { OL_FORWARD, OL_REVERSE, OL_BIDIRECTIONAL } ol_direction;

static inline ol_direction ol_attr_direction(ol_attr_reader *reader) {
  static const char *const names[] = {"forward", "reverse", "bidirectional", NULL};
  return (ol_direction)ol_attr_choice(reader, "direction", names);
}

/* Its inputs. */
enum {
  OL_RECURRENCE_PROJECTED,      /* [steps, batch, gates * hidden] */
  OL_RECURRENCE_SHAPE,          /* has the shape of this direction's R: [gates * hidden, hidden] */
  OL_RECURRENCE_MATRIX,         /* R laid out, or for a GRU its update and reset gates' rows */
  OL_RECURRENCE_CANDIDATE,      /* the other rows of a GRU's R */
  OL_RECURRENCE_CANDIDATE_BIAS, /* [hidden], if a GRU's reset gate applies after that product */
  OL_RECURRENCE_LENGTHS,
  OL_RECURRENCE_HIDDEN,
  OL_RECURRENCE_CELL,
  OL_RECURRENCE_PEEPHOLES,
  OL_RECURRENCE_TRAINED, /* R as it is, unless it is constant: it takes the matrices' gradient */
  OL_RECURRENCE_INPUTS
};

/* Its outputs. It has those that are saved only once its gradient rule asks for them. */
enum {
  OL_RECURRENCE_STATES,      /* [steps, batch, hidden] */
  OL_RECURRENCE_LAST_HIDDEN, /* [batch, hidden] */
  OL_RECURRENCE_LAST_CELL,
  OL_SAVED_GATES,  /* before clipping and their functions; zeros past the end of a sequence */
  OL_SAVED_HIDDEN, /* [steps, batch, hidden]: the state before each step */

  /* Likewise an LSTM's cell state. For a GRU, the candidate's product if the reset gate applies
   * after it, and otherwise that product's operand. */
  OL_SAVED_INNER,
  OL_RECURRENCE_OUTPUTS
};

/* Lays out `matrix`, or its transpose, as the right operand of each step's product. */
ol_value *ol_step_matrix(ol_builder *b, ol_value *matrix, bool transposed);

/* Parts the rows of a GRU's R into those of its two gates, and those of its candidate. */
void ol_split_gru_matrix(ol_builder *b, ol_value *matrix, ol_value **gates, ol_value **candidate);

void ol_recurrence_grad(ol_builder *b, ol_grad *g);

/* The gradient of the rows of W or R, from those of their products with `operand` at all steps. */
ol_value *ol_rows_gradient(ol_builder *b, ol_value *d_product, ol_value *operand);

/* Over all axes but the last. */
ol_value *ol_sum_of_rows(ol_builder *b, ol_value *x);

#endif
