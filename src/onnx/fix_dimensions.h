/* Giving sizes to a model's free dimensions while it is read. The declarations themselves are
 * rewritten, so a saved model has the sizes too, and loses nothing else. */
#ifndef OL_ONNX_FIX_DIMENSIONS_H
#define OL_ONNX_FIX_DIMENSIONS_H

#include "graph/graph.h"
#include "onnx/load_options.h"

/* Copies the name. Giving one name two sizes is an error. */
ol_status ol_add_fixed_dimension(orlop_load_options *options, ol_fixed_dimension dimension);

/* May exchange a ValueInfoProto of `graph` for one in `arena`. That of an initializer stays, since
 * its tensor has to fit. `options` may be NULL. */
ol_status ol_fix_dimensions(const orlop_load_options *options, const ol_graph *graph,
                            ol_arena *arena, ol_bytes *declaration);

#endif
