/* Cutting tensors up and joining them, for operators that work on whole tensors. */
#ifndef OL_OPS_CONTROL_PIECES_H
#define OL_OPS_CONTROL_PIECES_H

#include "ops/common.h"

typedef OL_LIST(ol_tensor *) ol_tensor_list;

/* Moves the reference in *tensor to the list, unless memory runs out. */
ol_status ol_list_take(ol_arena *arena, ol_tensor_list *list, ol_tensor **tensor);

/* A copy of `count` places along `axis`, from `first` on. They must exist. */
ol_status ol_cut_piece(const ol_tensor *whole, int axis, size_t first, size_t count,
                       ol_tensor **piece);

/* The same for one place, without that axis. */
ol_status ol_cut_slice(const ol_tensor *whole, int axis, size_t index, ol_tensor **slice);

/* The reverse of both, for numbers: writes `piece` over those places of `whole`. */
ol_status ol_paste_piece(ol_tensor *whole, int axis, size_t first, size_t count,
                         const ol_tensor *piece);

/* Concatenates one piece or more, along an axis that they have or along a new one. */
ol_status ol_join_pieces(ol_tensor *const *pieces, size_t count, int64_t axis, bool new_axis,
                         ol_tensor **whole);

/* The only element of a tensor of integers or bool. */
ol_status ol_read_single(const char *name, const ol_tensor *tensor, int64_t *value);

#endif
