/* Putting a caller's tensors in place of initializers, while a model is read or afterwards. */
#ifndef OL_ONNX_SUPPLY_H
#define OL_ONNX_SUPPLY_H

#include "graph/model.h"
#include "onnx/load_options.h"

/* Which of the options' tensors one model has taken. Start from zero, and set `options`. */
typedef struct {
  const orlop_load_options *options; /* may be NULL */
  bool *taken;
} ol_supply;

/* A reference to the tensor for an initializer, or NULL if none is supplied. */
ol_status ol_supply_take(ol_supply *supply, const char *name, const ol_type *type,
                         ol_tensor **tensor);

/* Fails if a tensor that had to be taken was not. */
ol_status ol_supply_check_taken(const ol_supply *supply);

void ol_supply_release(ol_supply *supply);

/* A finished copy of `model` that has the options' tensors. */
ol_status ol_model_with_supplied(const ol_model *model, const orlop_load_options *options,
                                 ol_model **copy);

#endif
