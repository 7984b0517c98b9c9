/* A checkpoint of ONNX Runtime's in memory, which trainers change in place.
 *
 * What training changes is moved into stores, and the checkpoint's tensors become views of those.
 * Each trainer holds the same views, so nothing is copied in either direction. A frozen parameter
 * is a constant of the trainers' models instead, and writing it replaces it there. */
#ifndef OL_TRAIN_ARTIFACTS_STATE_H
#define OL_TRAIN_ARTIFACTS_STATE_H

#include "formats/ort/checkpoint.h"
#include "train/update/store.h"

struct orlop_ort_state {
  atomic_size_t references;
  ol_ort_checkpoint content; /* its tensors are the state's own, and aligned */
  double rate;               /* which a checkpoint does not store */
  ol_store weights, statistics, moments[2];
  orlop_trainer *trainers; /* linked through their `artifacts` */
};

typedef orlop_ort_state ol_ort_state;

ol_status ol_ort_state_create(ol_ort_state **state);

/* From `path`, or if that is NULL, from `bytes`. */
ol_status ol_ort_state_load(const char *path, ol_bytes bytes, ol_ort_state **state);

/* `flags` are those of orlop_ort_state_save. */
ol_status ol_ort_state_save(const ol_ort_state *state, unsigned flags, const char *path);
ol_status ol_ort_state_write(const ol_ort_state *state, unsigned flags, void **bytes, size_t *size);

ol_ort_state *ol_ort_state_retain(ol_ort_state *state);
void ol_ort_state_release(ol_ort_state *state);

/* Borrowed; NULL if there is no such parameter. */
ol_tensor *ol_ort_state_find(const ol_ort_state *state, const char *name);

/* The same, but that is an error, and so is a nominal state. */
ol_status ol_ort_state_parameter(const ol_ort_state *state, const char *name, ol_tensor **tensor);

ol_status ol_ort_state_check_complete(const ol_ort_state *state);

/* For a nominal state that has no trainer. The parameter becomes zeros, unless it has that type. */
ol_status ol_ort_state_give_type(ol_ort_state *state, const char *name, const ol_type *type);

/* Moves the tensors of `set` that `values` name into `home`, unless they lie there in that order.
 * An empty set gets zeros. They cannot leave a home that trainers use. */
ol_status ol_ort_state_house(ol_tensor_set *set, const ol_value_list *values, bool is_in_use,
                             ol_store *home);

/* A store of references to the tensors that `values` name, which lie in `home`. */
ol_status ol_ort_state_view(const ol_tensor_set *set, const ol_value_list *values,
                            const ol_store *home, ol_store *view);

#endif
