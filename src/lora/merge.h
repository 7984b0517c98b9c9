/* Adding adapters to the weights of a copy of a model. */
#ifndef OL_LORA_MERGE_H
#define OL_LORA_MERGE_H

#include "lora/fit.h"

/* *merged is finished, and shares the tensors that no adapter changes. */
ol_status ol_merge(const ol_model *model, const ol_scaled_adapter *adapters, size_t count,
                   ol_model **merged);

#endif
