/* What a model's initializers are for, judged by how its nodes read them. */
#ifndef OL_TRAIN_SELECTION_ROLES_H
#define OL_TRAIN_SELECTION_ROLES_H

#include "graph/model.h"

typedef enum {
  OL_ROLE_NONE,     /* it cannot be trained: it is no float, or nothing reads its elements */
  OL_ROLE_CONSTANT, /* such as an epsilon, a scale or a mask */
  OL_ROLE_WEIGHT,
  OL_ROLE_STATISTIC
} ol_role;

/* How a value is read. A reading is a sum of these, and 0 if its elements are not read. */
enum {
  OL_AS_WEIGHT = 1,  /* where only weights go */
  OL_AS_OPERAND = 2, /* where weights and constants go alike */
  OL_AS_SETTING = 4, /* where only constants go */
  OL_AS_STATISTIC = 8
};

/* For any graph of a runnable model, by the ids of its values. NULL if memory ran out. */
unsigned char *ol_find_readings(const ol_model *model, const ol_graph *graph, ol_arena *arena);

/* How a node reads one of its own inputs. `op` is its record. */
unsigned ol_reading_of(const ol_op *op, const ol_node *node, size_t input,
                       const unsigned char *readings);

ol_role ol_role_of(const ol_tensor *tensor, unsigned reading);

/* For a runnable model. *roles is indexed by the ids of its values, and lies in `arena`. */
ol_status ol_find_roles(const ol_model *model, ol_arena *arena, ol_role **roles);

#endif
