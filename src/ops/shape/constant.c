/* Constant and ConstantOfShape, whose elements come from attributes. */
#include "ops/common.h"

static const struct {
  const char *name;
  ol_attr_kind kind;
} constant_forms[] = {
    {"value", OL_ATTR_TENSOR},          {"value_float", OL_ATTR_FLOAT},
    {"value_floats", OL_ATTR_FLOATS},   {"value_int", OL_ATTR_INT},
    {"value_ints", OL_ATTR_INTS},       {"value_string", OL_ATTR_STRING},
    {"value_strings", OL_ATTR_STRINGS}, {"sparse_value", OL_ATTR_SPARSE_TENSOR},
};

static void constant_parse(ol_attr_reader *reader, void *params) {
  size_t given = 0;
  for (size_t i = 0; i < OL_COUNT(constant_forms); i++) {
    const ol_attr *attr = ol_attr_get(reader, constant_forms[i].name, constant_forms[i].kind);
    if (!attr) continue;
    *(ol_attr *)params = *attr;
    given++;
    if (attr->kind == OL_ATTR_SPARSE_TENSOR && !attr->tensor) {
      ol_attr_reject(reader, "attribute 'sparse_value' is damaged, or cannot be made dense");
    }
  }
  if (given != 1) ol_attr_reject(reader, "it has %zu value attributes, but needs one", given);
}

static ol_value *emit_attr(ol_builder *b, const ol_attr *attr) {
  int64_t count = (int64_t)attr->count;
  switch (attr->kind) {
    case OL_ATTR_FLOAT:
      return ol_emit_data(b, &(ol_type){ORLOP_FLOAT32}, &attr->f);
    case OL_ATTR_FLOATS:
      return ol_emit_data(b, &(ol_type){ORLOP_FLOAT32, 1, {count}}, attr->floats);
    case OL_ATTR_INT:
      return ol_emit_data(b, &(ol_type){ORLOP_INT64}, &attr->i);
    case OL_ATTR_INTS:
      return ol_int_vector(b, attr->ints, attr->count);
    case OL_ATTR_STRING:
      return ol_emit_data(b, &(ol_type){ORLOP_STRING}, &(ol_string){attr->string, attr->count});
    case OL_ATTR_STRINGS:
      return ol_emit_data(b, &(ol_type){ORLOP_STRING, 1, {count}}, attr->strings);
    default:
      return ol_emit_constant(b, attr->tensor);
  }
}

static void constant_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = emit_attr(b, node->params);
}

const ol_op ol_op_constant = {
    .name = "Constant",
    .since = 1,
    .params_size = sizeof(ol_attr),
    .parse = constant_parse,
    .expand = constant_expand,
};

typedef struct {
  ol_type type;
  const void *element; /* NULL for zero */
} fill_params;

static void constant_of_shape_parse(ol_attr_reader *reader, void *params) {
  fill_params *p = params;
  const ol_attr *value = ol_attr_get(reader, "value", OL_ATTR_TENSOR);
  p->type.dtype = value ? value->tensor->type.dtype : ORLOP_FLOAT32;
  if (!value) return;
  p->element = value->tensor->data;
  if (ol_type_count(&value->tensor->type) != 1) {
    ol_attr_reject(reader, "attribute 'value' is %s, but must have one element",
                   ol_describe(&value->tensor->type).text);
  }
}

static void constant_of_shape_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const fill_params *p = node->params;
  ol_value *element = ol_emit_data(b, &p->type, p->element);
  if (ol_dtype_in(p->type.dtype, OL_PACKED_TYPES)) element = ol_cast(b, element, ORLOP_FLOAT32);
  out[0] = ol_cast(b, ol_binary(b, &ol_op_expand, element, node->in[0]), p->type.dtype);
}

const ol_op ol_op_constant_of_shape = {
    .name = "ConstantOfShape",
    .since = 9,
    .inputs = OL_INPUTS({"input", OL_INDEX_TYPES, OL_SHAPES}),
    .params_size = sizeof(fill_params),
    .parse = constant_of_shape_parse,
    .expand = constant_of_shape_expand,
};
