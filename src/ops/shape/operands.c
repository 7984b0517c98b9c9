#include "ops/shape/operands.h"

ol_status ol_read_list(ol_operands operands, size_t index, const char *name, int limit,
                       ol_list_operand *list) {
  const ol_type *type = operands.types[index];
  *list = (ol_list_operand){.count = type ? OL_UNKNOWN : 0, .known = !type};
  if (!type) return NULL;
  if (type->rank > 1) {
    return OL_BAD_INPUT("'%s' is %s, but must be a vector", name, ol_describe(type).text);
  }
  if (!ol_type_concrete(type)) return NULL;
  size_t count = ol_type_count(type);
  if (count > (size_t)limit) {
    return OL_BAD_INPUT("'%s' has %zu elements, but may have at most %d", name, count, limit);
  }
  list->count = (int)count;
  list->known = count == 0 || operands.values[index];
  for (size_t i = 0; list->known && i < count; i++) {
    list->items[i] = ol_read_int(type->dtype, operands.values[index], i);
  }
  return NULL;
}

ol_status ol_resolve_axes(ol_list_operand *axes, int rank, uint64_t *set) {
  *set = 0;
  for (int i = 0; i < axes->count; i++) {
    int axis;
    OL_TRY(ol_resolve_axis(axes->items[i], rank, &axis));
    if (*set & OL_BIT(axis)) return OL_BAD_INPUT("axis %d is given twice", axis);
    *set |= OL_BIT(axis);
    axes->items[i] = axis;
  }
  return NULL;
}

ol_list_operand ol_first_axes(int count) {
  ol_list_operand axes = {.count = count, .known = count >= 0};
  for (int i = 0; i < count; i++) axes.items[i] = i;
  return axes;
}

ol_value *ol_attr_as_input(ol_builder *b, const ol_node *node, const char *name) {
  ol_attr_reader reader = {.attrs = node->attrs, .opset = node->opset};
  const ol_attr *list = ol_attr_get(&reader, name, OL_ATTR_INTS);
  if (reader.status) return ol_builder_fail(b, reader.status);
  return list ? ol_int_vector(b, list->ints, list->count) : NULL;
}
