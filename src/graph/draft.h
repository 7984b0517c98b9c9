/* A copy of a runnable model that is being edited. It shares the tensors, and
 * values keep their ids. Functions that return a pointer or a bool fail when memory runs out. */
#ifndef OL_GRAPH_DRAFT_H
#define OL_GRAPH_DRAFT_H

#include "graph/model.h"

typedef struct {
  ol_arena arena;
  ol_model *model;
  bool is_changed;
  ol_map graphs; /* the copies of subgraphs, by the addresses of the originals */
  ol_map names;  /* of all graphs */
  ol_map tied;   /* the names of the weights that others were tied to */
} ol_draft;

/* Release the draft even if this fails. */
ol_status ol_draft_init(ol_draft *draft, const ol_model *model);
void ol_draft_release(ol_draft *draft);

/* After edits: drops what is no initializer any more from the lists of them, and finishes. */
ol_status ol_draft_finish(ol_draft *draft);

/* The copy of one of the graphs that the draft was made from. */
ol_graph *ol_draft_graph(const ol_draft *draft, const ol_graph *original);

/* Whether only one of the model's graphs defines `name`. */
bool ol_draft_defines_once(const ol_draft *draft, const char *name);

/* The first of NAME_1, NAME_2 and so on that no graph has. */
const char *ol_draft_fresh_name(ol_draft *draft, const char *name);

/* In both, `name` must be one that the main graph does not define. */
ol_value *ol_draft_add_initializer(ol_draft *draft, const char *name, ol_tensor *tensor);
ol_value *ol_draft_add_input(ol_draft *draft, const char *name, const ol_type *type);

/* Leaves an initializer undefined, or the only output of a node, which is removed. */
void ol_draft_undefine(ol_draft *draft, ol_graph *graph, ol_value *value);

/* Defines `value` as `source`, or as its transpose. */
bool ol_draft_derive(ol_graph *graph, ol_value *value, ol_value *source, bool transposes);

#endif
