/* Permutations of axes: output axis i is input axis axes[i]. */
#ifndef OL_OPS_SHAPE_TRANSPOSE_H
#define OL_OPS_SHAPE_TRANSPOSE_H

#include "graph/attribute.h"

/* Also Transpose's parameters. A rank of OL_UNKNOWN stands for an attribute that is absent; in a
 * working graph a Transpose has that only if its input's rank is unknown. */
typedef struct {
  int rank;
  int64_t axes[OL_MAX_RANK];
} ol_perm;

ol_perm ol_attr_perm(ol_attr_reader *reader, const char *name);

ol_perm ol_perm_identity(int rank);
ol_perm ol_perm_inverse(const ol_perm *perm);

/* What `first` and then `second` do together. */
ol_perm ol_perm_compose(const ol_perm *first, const ol_perm *second);

bool ol_perm_equal(const ol_perm *a, const ol_perm *b);

/* `type` with its dimensions permuted. The ranks must be equal. */
ol_type ol_permute_type(const ol_type *type, const ol_perm *perm);

#endif
