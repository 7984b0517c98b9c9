/* FlexAttention, whose subgraphs modify the scores and their softmax. */
#include <math.h>

#include "ops/attention/formula.h"
#include "ops/control/body.h"

enum { Q, K, V };

typedef struct {
  float scale;
  orlop_dtype softmax_dtype; /* ORLOP_UNDEFINED if it is not stated */
} flex_params;

static void flex_parse(ol_attr_reader *reader, void *params) {
  flex_params *p = params;
  p->scale = ol_attr_float(reader, "scale", NAN);
  p->softmax_dtype = ol_attr_softmax_precision(reader);
}

#define CAPTURES {"captured", OL_ANY_TYPE, OL_OPTIONAL | OL_VARIADIC | OL_MIXED}

/* For a modifier that cannot be emitted in place. It has no gradient. */
static ol_value *modified_by_a_run(ol_builder *b, const ol_node *node, ol_attr body, ol_value *x) {
  ol_value **in = ol_builder_alloc(b, node->input_count, sizeof(ol_value *));
  if (!in) return &b->placeholder;

  /* The captured values keep their places among the inputs. */
  for (size_t i = V + 1; i < node->input_count; i++) in[i] = node->in[i];
  in[0] = x;
  body.name = "modifier";
  return ol_emit(b, &ol_op_modify, (ol_values){in, node->input_count}, OL_ATTRS(body));
}

/* Passes `x` through the subgraph in the attribute `name`, if there is one. */
static ol_value *modified(ol_builder *b, const ol_node *node, const char *name, ol_value *x) {
  const flex_params *p = node->params;
  const ol_attr *body = ol_attr_find(node->attrs, name);
  if (!body) return x;
  if (body->kind != OL_ATTR_GRAPH || body->graph->inputs.count != 1 ||
      body->graph->outputs.count != 1) {
    return ol_builder_fail(
        b, ol_error(ORLOP_INVALID_MODEL, "'%s' must be a graph of one input and one output", name));
  }
  ol_value *given = p->softmax_dtype ? ol_cast(b, x, p->softmax_dtype) : x;
  ol_value *y;
  if (b->emit_subgraph(b, body->graph, &given, node->in, &y)) {
    y = ol_binary(b, &ol_op_check_modified, y, given);
  } else {
    y = modified_by_a_run(b, node, *body, given);
  }
  return ol_cast(b, y, x->type.dtype);
}

static void flex_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const flex_params *p = node->params;
  orlop_dtype dtype = ol_attention_dtype(node->in[Q]->type.dtype, p->softmax_dtype);
  ol_value *in[V + 1];
  for (size_t i = Q; i <= V; i++) {
    ol_need_rank_in(b, node->op->inputs.items[i].name, node->in[i], 4, 4);
    in[i] = ol_cast(b, node->in[i], dtype);
  }
  ol_value *scores = modified(b, node, "score_mod", ol_attention_scores(b, in[Q], in[K], p->scale));
  ol_value *weights = modified(b, node, "prob_mod", ol_attention_weights(b, scores, &OL_NO_MASK));
  out[0] = ol_cast(b, ol_weigh_values(b, weights, in[V]), node->in[Q]->type.dtype);
}

const ol_op ol_op_flex_attention = {
    .name = "FlexAttention",
    .domain = "ai.onnx.preview",
    .since = 1,
    .inputs =
        OL_INPUTS({"Q", OL_FLOAT_OR_HALF_TYPES}, {"K", OL_LIKE(Q)}, {"V", OL_LIKE(Q)}, CAPTURES),
    .params_size = sizeof(flex_params),
    .parse = flex_parse,
    .expand = flex_expand,
};

static ol_status check_kept_type(const ol_type *y, const ol_type *x) {
  if (x->dtype == y->dtype && !ol_shapes_differ(x, y)) return NULL;
  return OL_BAD_INPUT("a modifier gave %s for %s", ol_describe(y).text, ol_describe(x).text);
}

static ol_status check_modified_infer(ol_infer *c) {
  c->out[0] = *c->in[1];
  return check_kept_type(c->in[0], c->in[1]);
}

const ol_op ol_op_check_modified = {
    .name = "CheckModified",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"y", OL_ANY_TYPE}, {"x", OL_FLOAT_OR_HALF_TYPES, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = check_modified_infer,
    .bind = ol_bind_alias,
    .grad = ol_pass_gradient,
};

typedef struct {
  const ol_graph *body;
} modify_params;

static void modify_parse(ol_attr_reader *reader, void *params) {
  ((modify_params *)params)->body = ol_attr_body(reader, "modifier");
}

static ol_status modify_evaluate(ol_call *c) {
  OL_TRY(c->run_subgraph(c, ((const modify_params *)c->params)->body, c->in, c->out, c->seed));
  return check_kept_type(&c->out[0]->type, &c->in[0]->type);
}

const ol_op ol_op_modify = {
    .name = "Modify",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_OR_HALF_TYPES}, CAPTURES),
    .flags = OL_RANDOM, /* as its subgraph may be */
    .params_size = sizeof(modify_params),
    .parse = modify_parse,
    .types = ol_infer_same_shape,
    .evaluate = modify_evaluate,
};
