/* A segment is a stretch of a program whose shapes all follow from its inputs, so that it can be
 * planned before it runs. Most programs are one segment. Another starts where a shape depends on
 * elements that have to be computed first. A node that has `evaluate` is a segment by itself, and
 * has no plan. */
#ifndef OL_RUNTIME_SEGMENT_H
#define OL_RUNTIME_SEGMENT_H

#include "graph/op.h"
#include "runtime/cache.h"

#define OL_NO_SLOT SIZE_MAX

/* A value, as one segment sees it. */
typedef struct {
  const ol_value *value;
  size_t last_read;    /* the index of the last node that reads its elements */
  bool decides_shapes; /* its elements are needed while binding */
  bool is_read;        /* its elements are needed at all, here or later */
} ol_slot;

typedef struct {
  const ol_node *node;
  size_t *in, *out; /* slots */
} ol_segment_node;

/* Where a segment meets the rest of the program. */
typedef struct {
  size_t slot;
  size_t place;     /* in the run's table of tensors */
  bool is_last;     /* of an input: nothing later needs it */
  bool is_internal; /* of an output: it is for later segments, and not for the caller */
} ol_port;

typedef struct {
  OL_LIST(ol_segment_node) nodes;
  OL_LIST(ol_slot) slots;
  OL_LIST(ol_port) inputs, outputs;
  size_t most_operands; /* of any node, inputs and outputs together */
  bool evaluates;
  bool is_late;   /* it is the first that needs a late input */
  ol_modes modes; /* of its program */
  ol_cache cache; /* of plans, or of the programs of its node's subgraphs */
} ol_segment;

/* The table of a run starts with the graph's inputs, and then its outputs. */
typedef struct {
  OL_LIST(ol_segment *) items;
  size_t places;
} ol_segments;

/* For a graph whose constants have been computed. The segments live in its arena. */
ol_status ol_split_segments(ol_graph *graph, ol_segments *segments);

#endif
