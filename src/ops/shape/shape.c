/* Shape and Size, which turn dimensions into elements. */
#include <string.h>

#include "ops/common.h"

typedef struct {
  int64_t start, end;
} shape_params;

typedef struct {
  int64_t count;
  int64_t items[OL_MAX_RANK];
} dim_list;

static void shape_parse(ol_attr_reader *reader, void *params) {
  *(shape_params *)params =
      (shape_params){ol_attr_int(reader, "start", 0), ol_attr_int(reader, "end", INT64_MAX)};
}

static int64_t clamp_axis(int64_t axis, int rank) {
  return axis < 0 ? OL_MAX(axis + rank, 0) : OL_MIN(axis, rank);
}

static dim_list chosen_dims(const shape_params *p, const ol_type *x) {
  dim_list list = {0};
  for (int64_t i = clamp_axis(p->start, x->rank); i < clamp_axis(p->end, x->rank); i++) {
    list.items[list.count++] = x->dims[i];
  }
  return list;
}

/* The chosen dimensions may be known even though others are not. */
static void shape_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  if (node->in[0]->type.rank < 0) return;
  dim_list list = chosen_dims(node->params, &node->in[0]->type);
  for (int i = 0; i < list.count; i++) {
    if (!ol_known(list.items[i])) return;
  }
  out[0] = ol_int_vector(b, list.items, (size_t)list.count);
}

static ol_status shape_types(ol_infer *c) {
  c->out[0] = (ol_type){ORLOP_INT64, 1, {OL_UNKNOWN}};
  return NULL;
}

static ol_status shape_infer(ol_infer *c) {
  c->out[0].dims[0] = chosen_dims(c->params, c->in[0]).count;
  return NULL;
}

static ol_status shape_bind(ol_bind *c) {
  *(dim_list *)c->args = chosen_dims(c->params, c->in[0]);
  return NULL;
}

static ol_status write_dims(const ol_run *r) {
  const dim_list *list = r->args;
  memcpy(r->out[0], list->items, (size_t)list->count * sizeof(int64_t));
  return NULL;
}

const ol_op ol_op_shape = {
    .name = "Shape",
    .since = 1,
    .inputs = OL_INPUTS({"data", OL_ANY_TYPE, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(shape_params),
    .parse = shape_parse,
    .expand = shape_expand,
    .types = shape_types,
    .infer = shape_infer,
    .args_size = sizeof(dim_list),
    .bind = shape_bind,
    .run = write_dims,
};

static ol_status size_types(ol_infer *c) {
  c->out[0] = (ol_type){.dtype = ORLOP_INT64, .rank = 0};
  return NULL;
}

static ol_status size_bind(ol_bind *c) {
  *(dim_list *)c->args = (dim_list){1, {(int64_t)ol_type_count(c->in[0])}};
  return NULL;
}

const ol_op ol_op_size = {
    .name = "Size",
    .since = 1,
    .inputs = OL_INPUTS({"data", OL_ANY_TYPE, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .types = size_types,
    .args_size = sizeof(dim_list),
    .bind = size_bind,
    .run = write_dims,
};
