/* Programs that hold a whole graph and more, such as its gradients, and so cannot run in stages.
 *
 * Where only a run can tell a value's element type or rank, the graph is first run in stages to see
 * them. The program then assumes those types, checks them on each run, and is built again when they
 * turn out otherwise. */
#ifndef OL_RUNTIME_RECIPE_H
#define OL_RUNTIME_RECIPE_H

#include "runtime/stage.h"

typedef struct {
  ol_request request;      /* the given values become the program's first inputs */
  ol_values taps, stopped; /* as in ol_import_options */

  /* Adds the rest of the program, with all of its outputs. `mapped` has the wanted values. */
  void (*extend)(ol_builder *b, const void *context, ol_value *const *mapped);
  ol_hash key; /* of all else that `extend` relies on */

  /* May be called again after it has failed. */
  ol_status (*use)(ol_program *program, void *context);
  void *context;
} ol_recipe;

/* Finds the program in `programs` or builds it, and passes it to `use`. */
ol_status ol_follow_recipe(ol_engine *engine, ol_cache *programs, const ol_recipe *recipe,
                           uint64_t seed);

#endif
