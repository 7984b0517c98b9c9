#include "passes/shape_arithmetic.h"

#include <string.h>

typedef struct {
  const ol_node *node;
  ol_value *const *mapped;
  const ol_dim_vector *vectors;
} step;

static bool is(const step *s, const char *op_type) {
  return strcmp(s->node->op_type, op_type) == 0;
}

static int64_t int_attribute(const step *s, const char *name, int64_t fallback) {
  const ol_attr *attr = ol_attr_find(s->node->attrs, name);
  return attr && attr->kind == OL_ATTR_INT ? attr->i : fallback;
}

static const ol_value *input(const step *s, size_t index) {
  const ol_node *node = s->node;
  return index < node->input_count && node->in[index] ? s->mapped[node->in[index]->id] : NULL;
}

/* The one element of a constant input. */
static bool number(const step *s, size_t index, int64_t *result) {
  const ol_value *value = input(s, index);
  const int64_t *data = ol_small_constant(value);
  if (!data || value->type.dtype != ORLOP_INT64 || ol_type_count(&value->type) != 1) return false;
  *result = *data;
  return true;
}

static ol_dim_vector vector_of(const step *s, size_t index) {
  const ol_value *value = input(s, index);
  ol_dim_vector vector = {0};
  if (!value || value->type.dtype != ORLOP_INT64 || value->type.rank > 1) return vector;
  const int64_t *data = ol_small_constant(value);
  if (!data && s->vectors[s->node->in[index]->id].count) return s->vectors[s->node->in[index]->id];
  if (!ol_type_concrete(&value->type) || ol_type_count(&value->type) > OL_MAX_RANK) return vector;
  vector.count = (int)ol_type_count(&value->type);
  for (int i = 0; i < vector.count; i++) {
    vector.dims[i] = data && ol_known(data[i]) ? data[i] : OL_UNKNOWN;
  }
  return vector;
}

static int clamp_index(int64_t index, int count) {
  if (index < 0) index += count;
  return index < 0 ? 0 : (int)OL_MIN(index, count);
}

static ol_dim_vector part(const int64_t *dims, int count, int64_t start, int64_t end) {
  ol_dim_vector vector = {0};
  for (int i = clamp_index(start, count); i < clamp_index(end, count); i++) {
    vector.dims[vector.count++] = dims[i];
  }
  return vector;
}

static ol_dim_vector concatenation(const step *s) {
  ol_dim_vector whole = {0};
  for (size_t i = 0; i < s->node->input_count; i++) {
    ol_dim_vector piece = vector_of(s, i);
    if (!piece.count || whole.count + piece.count > OL_MAX_RANK) return (ol_dim_vector){0};
    for (int k = 0; k < piece.count; k++) whole.dims[whole.count++] = piece.dims[k];
  }
  return whole;
}

/* PyTorch writes Where(Equal(v, -1), 1, v) before each Expand, and no dimension is negative. */
static ol_dim_vector without_wildcards(const step *s) {
  const ol_dim_vector nothing = {0};
  const ol_node *test = s->node->in[0]->producer;
  if (!test || *test->domain || strcmp(test->op_type, "Equal") != 0) return nothing;
  const ol_value *wildcards = input(&(step){test, s->mapped}, 1);
  const int64_t *data = ol_small_constant(wildcards);
  if (!data || wildcards->type.dtype != ORLOP_INT64 || test->in[0] != s->node->in[2])
    return nothing;
  for (size_t i = 0; i < ol_type_count(&wildcards->type); i++) {
    if (data[i] >= 0) return nothing;
  }
  return vector_of(s, 2);
}

static ol_dim_vector result_vector(const step *s) {
  if (is(s, "Shape")) {
    const ol_type *of = &input(s, 0)->type;
    return part(of->dims, of->rank, int_attribute(s, "start", 0),
                int_attribute(s, "end", of->rank));
  }
  if (is(s, "Concat")) return concatenation(s);
  if (is(s, "Where")) return without_wildcards(s);
  ol_dim_vector from = vector_of(s, 0);
  int64_t start, end;
  int64_t stride = 1;
  if (is(s, "Gather") && number(s, 1, &start) && start < from.count) {
    return part(from.dims, from.count, start, start == -1 ? from.count : start + 1);
  }
  if (is(s, "Slice") && number(s, 1, &start) && number(s, 2, &end) &&
      (!input(s, 4) || number(s, 4, &stride)) && stride == 1) {
    return part(from.dims, from.count, start, end);
  }
  bool keeps_elements = is(s, "Unsqueeze") || is(s, "Squeeze") || is(s, "Reshape") ||
                        is(s, "Identity") || is(s, "Cast");
  return keeps_elements ? from : (ol_dim_vector){0};
}

/* The dimension of `to` at `axis` that gives it as many elements as `from`, or OL_UNKNOWN. */
static int64_t remaining_dim(ol_type from, const ol_dim_vector *to, int axis) {
  int64_t divisor = 1;
  for (int i = 0; i < to->count; i++) {
    if (i == axis) continue;
    if (ol_known(to->dims[i])) {
      if (!OL_CHECKED_MUL(divisor, to->dims[i], &divisor)) return OL_UNKNOWN;
      continue;
    }
    int match = 0;
    while (match < from.rank && !ol_dims_equal(from.dims[match], to->dims[i])) match++;
    if (match == from.rank) return OL_UNKNOWN;
    from.dims[match] = 1;
  }
  int64_t product = 1;
  for (int i = 0; i < from.rank; i++) {
    if (!ol_known(from.dims[i])) continue;
    product *= from.dims[i];
    from.dims[i] = 1;
  }
  if (divisor == 0 || product % divisor) return OL_UNKNOWN;
  int64_t symbolic = ol_dims_product(&from, 0, from.rank);
  if (symbolic == 1) return product / divisor;
  return product == divisor ? symbolic : OL_UNKNOWN;
}

static ol_dim_vector reshaped(const step *s) {
  const ol_type *from = &input(s, 0)->type;
  ol_dim_vector to = vector_of(s, 1);
  for (int i = 0; i < to.count; i++) {
    if (to.dims[i] != 0 || int_attribute(s, "allowzero", 0)) continue;
    to.dims[i] = i < from->rank ? from->dims[i] : OL_UNKNOWN;
  }
  for (int i = 0; i < to.count; i++) {
    if (to.dims[i] == OL_UNKNOWN) to.dims[i] = remaining_dim(*from, &to, i);
  }
  return to;
}

static ol_dim_vector expanded(const step *s) {
  const ol_type *from = &input(s, 0)->type;
  ol_dim_vector to = vector_of(s, 1);
  for (int back = 1; back <= OL_MIN(to.count, from->rank); back++) {
    int64_t own = from->dims[from->rank - back];
    int64_t *dim = &to.dims[to.count - back];
    if (own == 1 || own == *dim) continue;
    if (*dim == 1 || ol_known(own)) {
      *dim = own;
    } else if (!ol_known(*dim)) {
      *dim = OL_UNKNOWN;
    }
  }
  return to;
}

/* The first n of a table, such as of positions, are taken to be there. */
static ol_dim_vector first_of_table(const step *s) {
  const ol_type *table = &input(s, 0)->type;
  ol_dim_vector ends = vector_of(s, 2);
  int64_t start;
  int64_t axis = 0;
  int64_t stride = 1;
  bool is_plain = number(s, 1, &start) && (!input(s, 3) || number(s, 3, &axis)) &&
                  (!input(s, 4) || number(s, 4, &stride)) && start == 0 && stride == 1;
  if (axis < 0) axis += table->rank;
  if (!is_plain || ends.count != 1 || ol_known(ends.dims[0]) || axis < 0 || axis >= table->rank ||
      !ol_known(table->dims[axis])) {
    return (ol_dim_vector){0};
  }
  ol_dim_vector shape = part(table->dims, table->rank, 0, table->rank);
  shape.dims[axis] = ends.dims[0];
  return shape;
}

static ol_dim_vector result_shape(const step *s) {
  if (is(s, "Expand")) return expanded(s);
  if (is(s, "Slice")) return first_of_table(s);
  if (is(s, "Reshape")) return reshaped(s);
  if (is(s, "ConstantOfShape")) return vector_of(s, 0);
  int64_t start, stride;
  bool counts = is(s, "Range") && number(s, 0, &start) && number(s, 2, &stride);
  return counts && start == 0 && stride == 1 ? vector_of(s, 1) : (ol_dim_vector){0};
}

void ol_follow_shape_arithmetic(ol_builder *b, const ol_node *node, ol_value **mapped,
                                ol_dim_vector *vectors, ol_type *type) {
  step s = {node, mapped, vectors};
  if (*node->domain || !input(&s, 0) || type->rank < 0) return;
  ol_dim_vector shape = result_shape(&s);
  for (int i = 0; shape.count == type->rank && i < shape.count; i++) {
    if (!ol_known(type->dims[i]) && shape.dims[i] != OL_UNKNOWN) type->dims[i] = shape.dims[i];
  }

  size_t id = node->out[0]->id;
  if (type->dtype != ORLOP_INT64 || !ol_type_concrete(type) || mapped[id]->constant) return;
  ol_dim_vector vector = result_vector(&s);
  if (vector.count == 0 || ol_type_count(type) != (size_t)vector.count) return;
  vectors[id] = vector;

  /* As a constant, it lets the builder do any further arithmetic. */
  bool all_known = true;
  for (int i = 0; i < vector.count; i++) all_known = all_known && ol_known(vector.dims[i]);
  if (all_known) mapped[id] = ol_emit_data(b, type, vector.dims);
}
