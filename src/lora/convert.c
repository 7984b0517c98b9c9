#include "lora/convert.h"

#include "kernels/convert.h"
#include "kernels/kernels.h"
#include "kernels/transpose.h"

ol_status ol_copy_weight(const ol_tensor *tensor, orlop_dtype dtype, ol_tensor **copy) {
  ol_type type = tensor->type;
  if (type.dtype == dtype) return ol_tensor_from_data(&type, tensor->data, copy);
  if (!ol_dtype_in(type.dtype, OL_CONVERTIBLE_TYPES) || !ol_dtype_in(dtype, OL_CONVERTIBLE_TYPES))
    return ol_error(ORLOP_INVALID_ARGUMENT, "%s cannot be converted", ol_describe(&type).text);
  type.dtype = dtype;
  ol_tensor *aligned;
  OL_TRY(ol_tensor_aligned((ol_tensor *)tensor, &aligned));
  ol_status status = ol_tensor_create(&type, copy);
  if (!status) {
    ol_conversion how = {tensor->type.dtype, dtype, ol_available_kernels(0)->convert};
    ol_convert_with(&how, ol_type_count(&type), aligned->data, (*copy)->data);
  }
  ol_tensor_release(aligned);
  return status;
}

ol_status ol_convert_weight(const ol_tensor *tensor, orlop_dtype dtype, ol_tensor **converted) {
  if (tensor->type.dtype == dtype) return ol_tensor_aligned((ol_tensor *)tensor, converted);
  return ol_copy_weight(tensor, dtype, converted);
}

ol_status ol_transpose_weight(const ol_tensor *matrix, ol_tensor **transposed) {
  size_t rows = (size_t)matrix->type.dims[0];
  size_t columns = (size_t)matrix->type.dims[1];
  ol_type type = {ORLOP_FLOAT32, 2, {(int64_t)columns, (int64_t)rows}};
  ol_tensor *floats = NULL;
  ol_status status = ol_convert_weight(matrix, ORLOP_FLOAT32, &floats);
  if (!status) status = ol_tensor_create(&type, transposed);
  if (!status) {
    ol_available_kernels(0)->transpose->matrix(rows, columns, floats->data, columns,
                                               (*transposed)->data, rows);
  }
  ol_tensor_release(floats);
  return status;
}
