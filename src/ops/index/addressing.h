/* How the indices of the Gather and Scatter operators address their data.
 *
 * In every scheme, the data is an array of equal slots, and each entry of the indices names one.
 * A gather reads those slots into a "selection", and a scatter writes a selection into them. */
#ifndef OL_OPS_INDEX_ADDRESSING_H
#define OL_OPS_INDEX_ADDRESSING_H

#include "ops/common.h"

typedef enum {
  OL_BY_SLICE,   /* Gather: an index picks a slice across an axis */
  OL_BY_ELEMENT, /* GatherElements: an index replaces one coordinate of its own place */
  OL_BY_TUPLE    /* GatherND: the last axis of the indices holds leading coordinates */
} ol_scheme;

typedef struct {
  ol_scheme scheme;
  int64_t axis; /* for OL_BY_TUPLE, the number of batch dimensions */
} ol_addressing;

/* Checks the shapes, whose ranks must be known, and gives the type of the selection. */
ol_status ol_selection_type(const ol_addressing *addressing, const ol_type *data,
                            const ol_type *indices, ol_type *selection);

/* The gradient of a gather from `data`, of which it reads only the shape. */
ol_value *ol_ungather(ol_builder *b, ol_addressing addressing, ol_value *data, ol_value *indices,
                      ol_value *dy);

/* A coordinate, and how many slots a step in it moves. */
typedef struct {
  size_t size, stride;
} ol_coordinate;

typedef struct {
  orlop_dtype index_dtype;
  size_t entry_count;
  size_t slot_size;                /* in bytes */
  size_t block_count, block_slots; /* the same entries address each block of the data in turn */

  /* An entry's slot follows from its own place among the entries, and from its indices. */
  int place_rank, index_count;
  ol_coordinate place[OL_MAX_RANK], indexed[OL_MAX_RANK];
  int first_axis; /* of the data, that the indices address */
} ol_slots;

/* For a node whose first two inputs are the data and the indices. Claims scratch memory. */
void ol_bind_slots(ol_bind *c, const ol_addressing *addressing, ol_slots *slots);

/* Fills the scratch memory with a size_t for each entry: its slot within a block. Fails if an index
 * is out of range. */
ol_status ol_find_slots(const ol_run *r, const ol_slots *slots);

#endif
