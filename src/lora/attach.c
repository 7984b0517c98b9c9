#include "lora/attach.h"

#include "base/text.h"
#include "graph/emit.h"
#include "graph/nodes.h"
#include "ops/contrib/contrib.h"

/* Branches of half-precision sites work in float32, and the sum is rounded once. */
static orlop_dtype working_type(const ol_site *site) {
  return site->dtype == ORLOP_FLOAT64 ? ORLOP_FLOAT64 : ORLOP_FLOAT32;
}

/* ---- The values that a branch reads ---- */

static const char *join_names(ol_draft *draft, const char *first, const char *second) {
  ol_text text = {0};
  ol_text_add(&text, "%s.%s", first, second);
  const char *name = text.failed ? NULL : ol_arena_string(&draft->arena, text.chars);
  ol_text_release(&text);
  return name;
}

static const char *fresh_name(ol_draft *draft, const char *stem, const char *role) {
  const char *name = join_names(draft, stem, role);
  return name ? ol_draft_fresh_name(draft, name) : NULL;
}

bool ol_name_branch(ol_draft *draft, const char *stem, ol_branch *branch) {
  branch->down_name = fresh_name(draft, stem, "lora_down");
  branch->up_name = fresh_name(draft, stem, "lora_up");
  branch->scale_name = fresh_name(draft, stem, "lora_scale");
  return branch->down_name && branch->up_name && branch->scale_name;
}

static bool define(ol_draft *draft, const char *name, ol_tensor *tensor, const ol_type *type) {
  if (ol_graph_find(draft->model->graph, name)) return true;
  return tensor ? ol_draft_add_initializer(draft, name, tensor) != NULL
                : ol_draft_add_input(draft, name, type) != NULL;
}

/* Only the adapter's rank is left open, so that the sum is known to broadcast nothing. */
static bool define_parameters(ol_draft *draft, const ol_branch *branch) {
  const ol_site *site = branch->site;
  ol_type down = {ORLOP_FLOAT32, 2, {OL_UNKNOWN, site->inputs}};
  ol_type up = {ORLOP_FLOAT32, 2, {site->outputs, OL_UNKNOWN}};
  if (site->kind == OL_CONVOLUTION_SITE) {
    const ol_type *filters = &site->elements->type;
    down.rank = up.rank = filters->rank;
    down.dims[1] = OL_UNKNOWN;
    for (int axis = 2; axis < filters->rank; axis++) {
      down.dims[axis] = filters->dims[axis];
      up.dims[axis] = 1;
    }
  }
  return define(draft, branch->down_name, branch->down, &down) &&
         define(draft, branch->up_name, branch->up, &up) &&
         define(draft, branch->scale_name, branch->scale, &(ol_type){ORLOP_FLOAT32, 0});
}

/* ---- One branch ---- */

typedef struct {
  ol_value *x, *down, *up, *scale;
} operands;

/* The node's attributes that say where a convolution reads. */
static ol_value *put_like_convolution(ol_emitter *e, const char *op_type, const ol_node *node,
                                      ol_values inputs, int64_t groups) {
  static const char *const window[] = {"auto_pad", "dilations", "kernel_shape", "pads", "strides"};
  ol_attr attrs[OL_COUNT(window) + 1] = {OL_INT("group", groups)};
  size_t count = 1;
  for (size_t i = 0; i < OL_COUNT(window); i++) {
    const ol_attr *attr = ol_attr_find(node->attrs, window[i]);
    if (attr) attrs[count++] = *attr;
  }
  return ol_put(e, op_type, inputs, (ol_attrs){attrs, count});
}

/* As in PEFT, `down` reads the channels of all groups, and `up` has the rank of one. */
static ol_value *put_convolution_branch(ol_emitter *e, const ol_branch *branch, operands o) {
  const ol_site *site = branch->site;
  ol_value *low = put_like_convolution(e, "Conv", site->node, OL_IN(o.x, o.down), 1);
  low = ol_put_scaled(e, low, o.scale);
  return ol_put(e, "Conv", OL_IN(low, o.up), OL_ATTRS(OL_INT("group", site->groups)));
}

/* With the features last, or if `is_transposed`, along the axis before that. */
static ol_value *put_linear(ol_emitter *e, ol_value *x, ol_value *weight, bool is_transposed) {
  if (is_transposed) return ol_put(e, "MatMul", OL_IN(weight, x), OL_NO_ATTRS);
  return ol_put(e, "MatMul", OL_IN(x, ol_put_transpose(e, weight)), OL_NO_ATTRS);
}

/* FusedMatMul alone transposes operands of any rank, which no standard node can do without knowing
 * that rank. A model that has one can run another. */
static ol_value *put_fused_product(ol_emitter *e, const ol_site *site, ol_value *low,
                                   ol_value *up) {
  ol_attrs attrs = OL_ATTRS(OL_INT("transA", site->x_is_transposed), OL_INT("transB", 1));
  ol_value *result =
      ol_put(e, "FusedMatMul", site->x_is_transposed ? OL_IN(low, up) : OL_IN(up, low), attrs);
  if (!result) return NULL;
  result->producer->domain = OL_CONTRIB_DOMAIN;
  result->producer->opset = site->node->opset;
  return result;
}

static ol_value *put_linear_branch(ol_emitter *e, const ol_site *site, operands o) {
  ol_value *low = ol_put_scaled(e, put_linear(e, o.x, o.down, site->x_is_transposed), o.scale);
  if (site->x_is_transposed != site->y_is_transposed) {
    if (ol_node_is_standard_or_ort(site->node, "FusedMatMul"))
      return put_fused_product(e, site, low, o.up);
    low = ol_put_transpose(e, low);
  }
  return put_linear(e, low, o.up, site->y_is_transposed);
}

static ol_value *put_embedding_branch(ol_emitter *e, operands o) {
  ol_value *low = ol_put(e, "Gather", OL_IN(ol_put_transpose(e, o.down), o.x), OL_NO_ATTRS);
  return put_linear(e, ol_put_scaled(e, low, o.scale), o.up, /*is_transposed=*/false);
}

static ol_value *put_branch(ol_emitter *e, const ol_branch *branch, ol_value *x) {
  const ol_site *site = branch->site;
  if (branch->dropout > 0 && site->kind != OL_EMBEDDING_SITE)
    x = ol_put_dropout(e, x, branch->dropout);
  ol_value *scale = ol_put_named(e, branch->scale_name);
  if (site->kind == OL_LINEAR_SITE && site->factor != 1)
    scale = ol_put_scaled(e, scale, ol_put_scalar(e, site->factor));

  orlop_dtype dtype = working_type(site);
  operands o = {.x = x, .scale = ol_put_cast(e, scale, ORLOP_FLOAT32, dtype)};
  o.down = ol_put_cast(e, ol_put_named(e, branch->down_name), ORLOP_FLOAT32, dtype);
  o.up = ol_put_cast(e, ol_put_named(e, branch->up_name), ORLOP_FLOAT32, dtype);
  if (site->kind == OL_CONVOLUTION_SITE) return put_convolution_branch(e, branch, o);
  return site->kind == OL_LINEAR_SITE ? put_linear_branch(e, site, o) : put_embedding_branch(e, o);
}

/* ---- Sites whose results are codes ----
 *
 * Their codes saturate, and a quantizer drops a Relu by making them saturate at zero. A delta that
 * was added to them would miss what they lost, so the node gives way to one that does not round. */

/* The inputs of QLinearMatMul and QLinearConv. */
enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

static ol_value *put_per_channel(ol_emitter *e, const ol_site *site, ol_value *value) {
  if (site->kind != OL_CONVOLUTION_SITE) return value;
  return ol_put_per_channel(e, value, site->elements->type.rank);
}

static bool is_all_zeros(const ol_value *value) {
  const ol_tensor *tensor = value ? ol_stored_tensor(value) : NULL;
  if (!tensor) return false;
  const unsigned char *bytes = tensor->data;
  for (size_t i = 0; i < ol_type_size(&tensor->type); i++) {
    if (bytes[i]) return false;
  }
  return true;
}

static ol_value *put_unrounded(ol_emitter *e, const ol_site *site, const ol_node *node) {
  ol_value *const *in = node->in;
  ol_values codes = OL_IN(in[X], in[W], in[X_ZERO], in[W_ZERO]);
  /* ONNX Runtime's ConvInteger takes no zero point for each filter. */
  if (is_all_zeros(in[W_ZERO])) codes.count--;
  ol_value *sums = site->kind == OL_CONVOLUTION_SITE
                       ? put_like_convolution(e, "ConvInteger", node, codes, site->groups)
                       : ol_put(e, "MatMulInteger", codes, OL_NO_ATTRS);
  if (node->input_count > BIAS && in[BIAS])
    sums = ol_put(e, "Add", OL_IN(sums, put_per_channel(e, site, in[BIAS])), OL_NO_ATTRS);
  ol_value *x_scale = ol_put_cast(e, in[X_SCALE], site->dtype, ORLOP_FLOAT32);
  ol_value *w_scale = ol_put_cast(e, in[W_SCALE], site->dtype, ORLOP_FLOAT32);
  ol_value *scale = put_per_channel(e, site, ol_put_scaled(e, w_scale, x_scale));
  return ol_put_scaled(e, ol_put_cast(e, sums, ORLOP_INT32, ORLOP_FLOAT32), scale);
}

/* ---- One site ---- */

/* Leaves `y` undefined, and returns what it was, in the working type. */
static ol_value *take_base(ol_emitter *e, const ol_site *site, ol_value *y) {
  const size_t qgemm_inputs_for_floats = 7;
  ol_node *node = y->producer;
  bool is_qlinear = ol_node_is_standard_or_ort(node, "QLinearMatMul") ||
                    ol_node_is_standard_or_ort(node, "QLinearConv");
  if (site->y_codes.scale && is_qlinear && node->input_count > Y_ZERO) {
    ol_value *base = put_unrounded(e, site, node);
    ol_draft_undefine(e->draft, e->graph, y);
    return base;
  }
  if (site->y_codes.scale && ol_node_is_standard_or_ort(node, "QGemm")) {
    ol_node_keep_inputs(node, qgemm_inputs_for_floats);
  } else if (site->y_codes.scale) {
    ol_status refusal = ol_error(ORLOP_UNSUPPORTED, "its codes saturate, so it cannot be adapted");
    return ol_emitter_fail(e, ol_blame(refusal, site->node));
  }
  ol_value *base = ol_put_value(e);
  ol_redirect(e, y, base);
  return ol_put_cast(e, base, site->dtype, working_type(site));
}

static ol_value *put_input(ol_emitter *e, const ol_site *site) {
  ol_value *x = ol_put_original(e, site->x);
  if (site->kind == OL_EMBEDDING_SITE) return x;
  if (site->x_codes.scale) {
    ol_value *in[] = {x, ol_put_original(e, site->x_codes.scale),
                      ol_put_original(e, site->x_codes.zero_point)};
    x = ol_put(e, "DequantizeLinear", (ol_values){in, in[2] ? 3 : 2}, OL_NO_ATTRS);
  }
  return ol_put_cast(e, x, site->dtype, working_type(site));
}

static ol_value *put_output(ol_emitter *e, const ol_site *site, ol_value *sum) {
  if (!site->y_codes.scale) return ol_put_cast(e, sum, working_type(site), site->dtype);
  ol_value *scale = ol_put_original(e, site->y_codes.scale);
  ol_value *in[] = {sum, ol_put_cast(e, scale, site->dtype, ORLOP_FLOAT32),
                    ol_put_original(e, site->y_codes.zero_point)};
  return ol_put(e, "QuantizeLinear", (ol_values){in, in[2] ? 3 : 2}, OL_NO_ATTRS);
}

/* Attaches the first of `branches`, and those after it that have the same site. The sum is of two
 * products, so that the epilogue of one can add the other. */
static ol_status attach_site(ol_draft *draft, const ol_branch *branches, size_t count) {
  const ol_site *site = branches[0].site;
  /* An error names these nodes by their results, which should lead the user to the site. */
  const char *stem = join_names(draft, "orlop.lora", site->y->name);
  if (!stem) return ol_out_of_memory();
  ol_emitter e = {draft, ol_draft_graph(draft, site->graph), .stem = stem};
  ol_value *y = ol_put_original(&e, site->y);
  e.cursor = y->producer;
  ol_value *x = put_input(&e, site);
  ol_value *delta = put_branch(&e, &branches[0], x);
  for (size_t i = 1; i < count; i++) {
    if (branches[i].site != site) continue;
    delta = ol_put(&e, "Add", OL_IN(delta, put_branch(&e, &branches[i], x)), OL_NO_ATTRS);
  }
  e.cursor = y->producer->next;
  ol_value *sum = ol_put(&e, "Add", OL_IN(take_base(&e, site, y), delta), OL_NO_ATTRS);
  ol_redirect(&e, put_output(&e, site, sum), y);
  return e.status;
}

static bool is_first_at_site(const ol_branch *branches, size_t index) {
  for (size_t i = 0; i < index; i++) {
    if (branches[i].site == branches[index].site) return false;
  }
  return true;
}

/* A model of other domains' operators alone need not have imported them. */
static bool import_standard_operators(ol_model *model) {
  const ol_opset standard = {"", 13};
  return ol_model_opset(model, "") || OL_PUSH(&model->graph->arena, model->opsets, standard);
}

ol_status ol_attach_to_draft(ol_draft *draft, const ol_branch *branches, size_t count) {
  if (count && !import_standard_operators(draft->model)) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    if (!define_parameters(draft, &branches[i])) return ol_out_of_memory();
  }
  for (size_t i = 0; i < count; i++) {
    if (is_first_at_site(branches, i)) OL_TRY(attach_site(draft, branches + i, count - i));
  }
  return NULL;
}
