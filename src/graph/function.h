/* Model-local functions, and the copy of a model in which their calls are replaced by their bodies.
 */
#ifndef OL_GRAPH_FUNCTION_H
#define OL_GRAPH_FUNCTION_H

#include "graph/model.h"

typedef struct {
  size_t index;
  const char *name;
  ol_graph *body; /* never linked */
  ol_attrs defaults;
  ol_opset_list opsets;
  bool has_external_data;
  ol_status fault; /* why it cannot be called, or NULL */
} ol_function;

/* Immutable once it is read, and shared by the copies of a model. */
struct ol_functions {
  atomic_size_t references;
  ol_graph *owner; /* of the bodies and of all memory here */
  OL_LIST(ol_function *) all;
  ol_map by_identity;
};

/* These two give NULL if memory ran out. */
ol_functions *ol_functions_create(void);
ol_function *ol_functions_add(ol_functions *functions, const char *domain, const char *name,
                              const char *overload);

/* Both accept NULL. */
ol_functions *ol_functions_retain(ol_functions *functions);
void ol_functions_release(ol_functions *functions);

/* NULL if the node is no call. */
const ol_function *ol_function_called(const ol_functions *functions, const ol_node *node);

/* A finished copy without calls, or NULL if the model makes none. Values keep their ids. */
ol_status ol_inline_functions(const ol_model *model, ol_model **inlined);

#endif
