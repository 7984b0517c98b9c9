/* What Scan shares with its gradient. */
#ifndef OL_OPS_CONTROL_SCAN_H
#define OL_OPS_CONTROL_SCAN_H

#include "ops/control/body.h"

typedef struct {
  const ol_graph *body;
  size_t scanned; /* how many of the last inputs */
  ol_int_list input_axes, input_directions, output_axes, output_directions;
} ol_scan_params;

void ol_scan_parse(ol_attr_reader *reader, void *params);

static inline int64_t ol_scan_setting(ol_int_list list, size_t index) {
  return index < list.count ? list.items[index] : 0;
}

/* The place of a turn in scanned input or output `index`. */
static inline size_t ol_scan_place(ol_int_list directions, size_t index, size_t turn,
                                   size_t length) {
  return ol_scan_setting(directions, index) ? length - 1 - turn : turn;
}

/* `first` is the node's first input that goes to the body. */
ol_status ol_check_scan(const ol_body_run *run, size_t first);

/* For opset 8: checks the inputs, and gives the size of their batch. */
ol_status ol_check_batched_scan(const ol_body_run *run, size_t *batch);

/* Likewise: cuts the body's inputs for one item of the batch, and gives its number of turns. */
ol_status ol_cut_scanned_item(const ol_body_run *run, size_t item, ol_tensor **in, size_t *length);

/* Runs a turn for each of at most `limit` places of `in`, which holds the initial states and then
 * the scanned inputs. Leaves the last states among the body's outputs. */
ol_status ol_run_scan_turns(ol_body_run *run, ol_tensor *const *in, size_t limit);

void ol_scan_grad(ol_builder *b, ol_grad *g);
void ol_batched_scan_grad(ol_builder *b, ol_grad *g);

#endif
