/* Recurrence runs one direction of an RNN, GRU or LSTM over inputs that are projected already. It
 * has the attributes of the layer, with "cell" and "pass" added. Its outputs are all hidden states
 * [steps, batch, hidden], and the last hidden and cell states [batch, hidden]. */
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

/* Its inputs. Float32 matrices have been through PackMatrix. */
enum {
  OL_RECURRENCE_PROJECTED,      /* [steps, batch, gates * hidden] */
  OL_RECURRENCE_SHAPE,          /* has the shape of this direction's R: [gates * hidden, hidden] */
  OL_RECURRENCE_MATRIX,         /* R, or for a GRU its rows for the update and reset gates */
  OL_RECURRENCE_CANDIDATE,      /* the other rows of a GRU's R */
  OL_RECURRENCE_CANDIDATE_BIAS, /* [hidden], if a GRU's reset gate applies after that product */
  OL_RECURRENCE_LENGTHS,
  OL_RECURRENCE_HIDDEN,
  OL_RECURRENCE_CELL,
  OL_RECURRENCE_PEEPHOLES,
  OL_RECURRENCE_INPUTS
};

#endif
