#include "onnx/read_type.h"

#include "onnx/fields.h"
#include "onnx/wire.h"

static const ol_schema type_schema = {"a type", .bytes = OL_BIT(TYPE_TENSOR) |
                                                         OL_BIT(TYPE_SEQUENCE) | OL_BIT(TYPE_MAP) |
                                                         OL_BIT(TYPE_OPTIONAL)};
static const ol_schema optional_type_schema = {"a type", .bytes = OL_BIT(OPTIONAL_TYPE_ELEMENT)};
static const ol_schema tensor_type_schema = {"a type", .varint = OL_BIT(TENSOR_TYPE_DTYPE),
                                             .bytes = OL_BIT(TENSOR_TYPE_SHAPE)};
static const ol_schema shape_schema = {"a shape", .bytes = OL_BIT(SHAPE_DIM)};
static const ol_schema dim_schema = {"a dimension", .varint = OL_BIT(DIM_VALUE),
                                     .bytes = OL_BIT(DIM_NAME)};

static ol_status read_shape(ol_arena *arena, ol_bytes bytes, ol_value *value) {
  ol_message shape;
  OL_TRY(ol_message_open(bytes, &shape_schema, &shape));
  size_t rank = shape.field[SHAPE_DIM].count;
  if (rank > OL_MAX_RANK) return NULL; /* the model can still be inspected and saved */
  ol_type_set_rank(&value->type, (int)rank);
  ol_fields f = ol_fields_of(bytes);
  for (size_t axis = 0; ol_next_numbered(&f, SHAPE_DIM); axis++) {
    ol_message dim;
    OL_TRY(ol_message_open(f.payload, &dim_schema, &dim));
    if (dim.field[DIM_VALUE].count) {
      value->type.dims[axis] = OL_MAX((int64_t)dim.field[DIM_VALUE].value, OL_UNKNOWN);
    } else if (dim.field[DIM_NAME].payload.size) {
      if (!value->dim_names) value->dim_names = OL_NEW(arena, const char *, rank);
      if (!value->dim_names) return ol_out_of_memory();
      OL_TRY(ol_read_name(dim.field[DIM_NAME].payload, arena, &value->dim_names[axis]));
    }
  }
  ol_status status = ol_type_check_size(&value->type);
  return ol_recode(status, ORLOP_INVALID_ARGUMENT, ORLOP_INVALID_MODEL);
}

/* Of a sequence or map, only that is kept: what it holds is known when it is fed. */
ol_status ol_read_declared_type(ol_arena *arena, ol_bytes bytes, ol_value *value) {
  ol_message type, tensor;
  OL_TRY(ol_message_open(bytes, &type_schema, &type));
  if (type.field[TYPE_OPTIONAL].count && !value->is_optional) {
    ol_message optional;
    OL_TRY(ol_message_open(type.field[TYPE_OPTIONAL].payload, &optional_type_schema, &optional));
    value->is_optional = true;
    return ol_read_declared_type(arena, optional.field[OPTIONAL_TYPE_ELEMENT].payload, value);
  }
  if (type.field[TYPE_SEQUENCE].count || type.field[TYPE_MAP].count) {
    value->type.dtype = type.field[TYPE_MAP].count ? ORLOP_MAP : ORLOP_SEQUENCE;
    ol_type_set_rank(&value->type, 1);
    return NULL;
  }
  OL_TRY(ol_message_open(type.field[TYPE_TENSOR].payload, &tensor_type_schema, &tensor));
  int64_t dtype = (int64_t)tensor.field[TENSOR_TYPE_DTYPE].value;
  if (!ol_dtype_valid(dtype)) return NULL;
  value->type.dtype = (orlop_dtype)dtype;
  if (tensor.field[TENSOR_TYPE_SHAPE].count == 0) return NULL;
  return read_shape(arena, tensor.field[TENSOR_TYPE_SHAPE].payload, value);
}

/* A declaration that the initializer itself does not fit is out of date, and is not relied on. */
ol_status ol_read_overridable_type(ol_arena *arena, ol_bytes bytes, ol_value *value) {
  ol_value *input = OL_NEW(arena, ol_value, 1);
  if (!input) return ol_out_of_memory();
  *input = (ol_value){.name = value->name,
                      .id = value->id,
                      .type.rank = OL_UNKNOWN,
                      .is_input = true,
                      .declaration = value->declaration};
  ol_status status = ol_read_declared_type(arena, bytes, input);
  if (status && status->code == ORLOP_OUT_OF_MEMORY) return status;
  bool fits = !status && input->type.dtype == value->type.dtype &&
              !ol_shapes_differ(&input->type, &value->type);
  if (fits) value->as_input = input;
  ol_status_free(status);
  return NULL;
}
