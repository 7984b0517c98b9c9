/* Turning a model that is being edited into a finished one. */
#ifndef OL_GRAPH_EDIT_H
#define OL_GRAPH_EDIT_H

#include "graph/model.h"

/* Before this IR version, every initializer had to be listed as an input. */
#define OL_FIRST_IR_WITH_CONSTANTS 4

/* The oldest IR version that goes with this version of the standard operators, and in which
 * initializers need not be inputs. */
int64_t ol_ir_version_for(int64_t opset);

/* Drops what the file declared about a value that a node writes. */
void ol_value_forget_type(ol_value *value);

/* Prunes and finishes `model`. `edited` has the names of the values whose types may have changed.
 * Each value that a node computes from them loses its declaration and type, and so does each of
 * them that a node writes. */
ol_status ol_model_finish_edit(ol_model *model, const ol_map *edited);

#endif
