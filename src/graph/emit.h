/* Writing standard nodes into one graph of a draft, valid at the model's own opset.
 *
 * An emitter keeps its first error, so formulas need no checks. After one it returns NULL. */
#ifndef OL_GRAPH_EMIT_H
#define OL_GRAPH_EMIT_H

#include "graph/builder.h"
#include "graph/draft.h"

typedef struct {
  ol_draft *draft;
  ol_graph *graph;
  ol_node *cursor;  /* new nodes go before this one, or last if it is NULL */
  const char *stem; /* of new values' names */
  ol_status status;
} ol_emitter;

/* Keeps `status` unless the emitter has failed before. Returns NULL. */
ol_value *ol_emitter_fail(ol_emitter *e, ol_status status);

/* The counterpart of a value of the graph that the emitter's was copied from; NULL for NULL. */
ol_value *ol_put_original(const ol_emitter *e, const ol_value *original);

/* A value that nothing defines yet. */
ol_value *ol_put_value(ol_emitter *e);

/* The value of the main graph that is called `name`, as this graph sees it. */
ol_value *ol_put_named(ol_emitter *e, const char *name);

/* Each of these adds nodes, and returns the last one's only output. */
ol_value *ol_put(ol_emitter *e, const char *op_type, ol_values inputs, ol_attrs attrs);
ol_value *ol_put_scalar(ol_emitter *e, float number);
ol_value *ol_put_scaled(ol_emitter *e, ol_value *value, ol_value *scalar);
ol_value *ol_put_transpose(ol_emitter *e, ol_value *matrix);
ol_value *ol_put_dropout(ol_emitter *e, ol_value *x, float ratio);

/* Reshapes a vector to lie along the second of `rank` axes, when it is broadcast. */
ol_value *ol_put_per_channel(ol_emitter *e, ol_value *vector, int rank);

/* Returns `value` itself if the types are the same. */
ol_value *ol_put_cast(ol_emitter *e, ol_value *value, orlop_dtype from, orlop_dtype to);

/* Makes the node that writes `from` write `to` instead. */
void ol_redirect(ol_emitter *e, ol_value *from, ol_value *to);

#endif
