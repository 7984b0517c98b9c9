/* Checking a whole model before anything is known of its inputs but their declarations. */
#ifndef OL_PASSES_CHECK_H
#define OL_PASSES_CHECK_H

#include "graph/model.h"

/* Lists every operator that Orlop lacks, or else names the first node that is inconsistent. */
ol_status ol_check_model(const ol_model *model);

/* The same, and gives each output that has no element type its inferred type and shape, with the
 * names of the input dimensions that reach it. For a model that no other thread has yet. */
ol_status ol_infer_outputs(ol_model *model);

#endif
