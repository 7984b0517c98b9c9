#include "ops/control/pieces.h"

#include <string.h>

#include "ops/shape/operands.h"

ol_status ol_list_take(ol_arena *arena, ol_tensor_list *list, ol_tensor **tensor) {
  if (!OL_PUSH(arena, *list, *tensor)) return ol_out_of_memory();
  *tensor = NULL;
  return NULL;
}

static ol_status check_plain(const ol_type *type) {
  if (ol_dtype_in(type->dtype, OL_PLAIN_TYPES)) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "values of type %s cannot be cut or joined",
                  ol_dtype_name(type->dtype));
}

/* Strings that were moved by memcpy still point into their source. */
static ol_status own_strings(ol_tensor **tensor) {
  ol_tensor *borrowing = *tensor;
  if (borrowing->type.dtype != ORLOP_STRING) return NULL;
  ol_status status = ol_tensor_from_data(&borrowing->type, borrowing->data, tensor);
  ol_tensor_release(borrowing);
  return status;
}

static size_t bytes_from(const ol_type *type, int axis) {
  return ol_type_span(type, axis, type->rank) * ol_dtype_size(type->dtype);
}

static void copy_rows(size_t rows, size_t size, const void *from, size_t from_stride, void *to,
                      size_t to_stride) {
  for (size_t row = 0; size && row < rows; row++) {
    memcpy((char *)to + row * to_stride, (const char *)from + row * from_stride, size);
  }
}

ol_status ol_cut_piece(const ol_tensor *whole, int axis, size_t first, size_t count,
                       ol_tensor **piece) {
  ol_type type = whole->type;
  OL_TRY(check_plain(&type));
  type.dims[axis] = (int64_t)count;
  OL_TRY(ol_tensor_create(&type, piece));
  size_t size = bytes_from(&type, axis);
  copy_rows(ol_type_span(&type, 0, axis), size,
            (const char *)whole->data + first * bytes_from(&type, axis + 1),
            bytes_from(&whole->type, axis), (*piece)->data, size);
  return own_strings(piece);
}

ol_status ol_cut_slice(const ol_tensor *whole, int axis, size_t index, ol_tensor **slice) {
  OL_TRY(ol_cut_piece(whole, axis, index, 1, slice));
  ol_type *type = &(*slice)->type;
  type->rank--;
  for (int i = axis; i < type->rank; i++) type->dims[i] = type->dims[i + 1];
  return NULL;
}

ol_status ol_paste_piece(ol_tensor *whole, int axis, size_t first, size_t count,
                         const ol_tensor *piece) {
  ol_type type = whole->type;
  type.dims[axis] = (int64_t)count;
  if (piece->type.dtype != type.dtype || ol_type_count(&piece->type) != ol_type_count(&type)) {
    return OL_BAD_INPUT("%s cannot be a piece of %s", ol_describe(&piece->type).text,
                        ol_describe(&whole->type).text);
  }
  size_t size = bytes_from(&type, axis);
  copy_rows(ol_type_span(&type, 0, axis), size, piece->data, size,
            (char *)whole->data + first * bytes_from(&type, axis + 1),
            bytes_from(&whole->type, axis));
  return NULL;
}

static ol_status joined_type(ol_tensor *const *pieces, size_t count, int axis, bool new_axis,
                             ol_type *type) {
  *type = pieces[0]->type;
  int64_t length = 0;
  for (size_t i = 0; i < count; i++) {
    ol_type piece = pieces[i]->type;
    if (!new_axis && piece.rank == type->rank) piece.dims[axis] = type->dims[axis];
    if (piece.dtype != type->dtype || !ol_shapes_equal(&piece, type)) {
      return OL_BAD_INPUT("%s and %s cannot be joined", ol_describe(type).text,
                          ol_describe(&pieces[i]->type).text);
    }
    length += new_axis ? 1 : pieces[i]->type.dims[axis];
    if (length > OL_MAX_ELEMENTS) return OL_BAD_INPUT("the joined tensor is too large");
  }
  for (int i = type->rank; new_axis && i > axis; i--) type->dims[i] = type->dims[i - 1];
  type->rank += new_axis;
  type->dims[axis] = length;
  return ol_type_check_size(type);
}

ol_status ol_join_pieces(ol_tensor *const *pieces, size_t count, int64_t axis, bool new_axis,
                         ol_tensor **whole) {
  int rank = pieces[0]->type.rank + new_axis;
  int along;
  ol_type type;
  OL_TRY(check_plain(&pieces[0]->type));
  OL_TRY(ol_check_rank(rank));
  OL_TRY(ol_resolve_axis(axis, rank, &along));
  OL_TRY(joined_type(pieces, count, along, new_axis, &type));
  OL_TRY(ol_tensor_create(&type, whole));
  char *next = (*whole)->data;
  for (size_t i = 0; i < count; i++) {
    size_t size = bytes_from(&pieces[i]->type, along);
    copy_rows(ol_type_span(&type, 0, along), size, pieces[i]->data, size, next,
              bytes_from(&type, along));
    if (ol_type_count(&type)) next += size;
  }
  return own_strings(whole);
}

ol_status ol_read_single(const char *name, const ol_tensor *tensor, int64_t *value) {
  const ol_type *type = &tensor->type;
  *value = 0;
  if (!ol_dtype_in(type->dtype, OL_INTEGER_TYPES | OL_BOOL_TYPE) || ol_type_count(type) != 1) {
    return OL_BAD_INPUT("'%s' is %s, but must be one integer or bool", name,
                        ol_describe(type).text);
  }
  *value = ol_read_int(type->dtype, tensor->data, 0);
  return NULL;
}
