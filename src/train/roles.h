/* What a model's initializers are for, judged by how its nodes read them. */
#ifndef OL_TRAIN_ROLES_H
#define OL_TRAIN_ROLES_H

#include "graph/model.h"

typedef enum {
  OL_ROLE_NONE,     /* it cannot be trained: it is no float, or nothing reads its elements */
  OL_ROLE_CONSTANT, /* such as an epsilon, a scale or a mask */
  OL_ROLE_WEIGHT,
  OL_ROLE_STATISTIC
} ol_role;

/* For a runnable model. *roles is indexed by the ids of its values, and lies in `arena`. */
ol_status ol_find_roles(const ol_model *model, ol_arena *arena, ol_role **roles);

/* Whether the node is a standard one of that operator. */
bool ol_node_is(const ol_node *node, const char *op_type);

/* Whether it is one of `op_types`, which end in NULL. */
bool ol_node_is_any(const ol_node *node, const char *const *op_types);

#endif
