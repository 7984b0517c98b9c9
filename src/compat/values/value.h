/* OrtValue: a tensor, a sequence, a map, or an absent optional. */
#ifndef OL_COMPAT_VALUE_H
#define OL_COMPAT_VALUE_H

#include "compat/ort.h"
#include "tensor/tensor.h"

typedef struct OrtValue OrtValue;

/* A value over `tensor`, which is retained. Clients may write its elements. */
ol_status ol_ort_value_wrap(ol_tensor *tensor, OrtValue **value);

/* A tensor of zeros or of empty strings. */
ol_status ol_ort_value_create(const ol_type *type, OrtValue **value);

/* A tensor with a copy of `data`. */
ol_status ol_ort_value_from_data(const ol_type *type, const void *data, OrtValue **value);

/* Another handle on the same content. What is written through one shows in the other. */
OrtValue *ol_ort_value_retain(const OrtValue *value);

/* Accepts NULL. */
void ol_ort_value_release(OrtValue *value);

/* A reference to the content as it is now. For numbers it is the same tensor each time, over the
 * value's own memory, unless a client misaligned that. Any number of threads may ask at once. */
ol_status ol_ort_value_content(const OrtValue *value, ol_tensor **tensor);

/* Overwrites a tensor's elements with as many of the same type. */
ol_status ol_ort_value_write(OrtValue *value, const void *elements);

/* Hands a run's results to the client. Each of `values` that is NULL gets a new value, and the
 * others are filled, which needs the same type and shape. On failure no new value is left. */
ol_status ol_ort_deliver(const char *const *names, ol_tensor *const *results, OrtValue **values,
                         size_t count);

/* The same for a run of `model`, whose declarations give empty sequences and absent optionals their
 * types. */
ol_status ol_ort_deliver_from(const orlop_model *model, const char *const *names,
                              ol_tensor *const *results, OrtValue **values, size_t count);

/* Fails if a sequence or a map holds other types than the model declares for `name`. A run itself
 * checks all else. */
ol_status ol_ort_check_contents(const orlop_model *model, const char *name, const OrtValue *value);

#endif
