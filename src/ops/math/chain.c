#include "ops/math/chain.h"

#include <stddef.h>
#include <string.h>

#include "kernels/bounds.h"
#include "ops/math/elementwise.h"

#define MOST_STEPS ((size_t)OL_MAP_STEPS)
#define TILE ((size_t)512)

typedef struct {
  const ol_op *op;
  bool is_unary_kernel; /* or else it is one of ol_binary_kernels */
  size_t kernel;        /* its offset in that table */
  size_t cost;
  const char *tanh_form; /* the name that a device knows that form by; NULL for the usual one */
} function;

#define UNARY(name) true, offsetof(ol_unary_kernels, name)
#define LOOP(name) false, offsetof(ol_binary_kernels, name)

static const function functions[] = {
    {&ol_op_add, LOOP(add), 1},
    {&ol_op_sub, LOOP(sub), 1},
    {&ol_op_mul, LOOP(mul), 1},
    {&ol_op_div, LOOP(div), 1},
    {&ol_op_clamp, LOOP(clamp), 1},
    {&ol_op_clamp_grad, LOOP(clamp_grad), 1},
    {&ol_op_neg, UNARY(neg), 1},
    {&ol_op_abs, UNARY(abs), 1},
    {&ol_op_sqrt, UNARY(sqrt), 1},
    {&ol_op_reciprocal, UNARY(reciprocal), 1},
    {&ol_op_hard_swish, UNARY(hard_swish), 1},
    {&ol_op_exp, UNARY(exp), OL_COST_FUNCTION},
    {&ol_op_log, UNARY(log), OL_COST_FUNCTION},
    {&ol_op_erf, UNARY(erf), OL_COST_FUNCTION},
    {&ol_op_tanh, UNARY(tanh), OL_COST_FUNCTION},
    {&ol_op_sigmoid, UNARY(sigmoid), OL_COST_FUNCTION},
    {&ol_op_softplus, UNARY(softplus), OL_COST_FUNCTION},
    {&ol_op_gelu, UNARY(gelu), OL_COST_FUNCTION},
    {&ol_op_gelu, UNARY(gelu_tanh), OL_COST_FUNCTION, "GeluTanh"},
    {&ol_op_gelu_grad, LOOP(gelu_grad), OL_COST_FUNCTION},
    {&ol_op_gelu_grad, LOOP(gelu_tanh_grad), OL_COST_FUNCTION, "GeluTanhGrad"},
};

/* An operand below OL_MAX_OPERANDS is an input, and the rest count the steps' results. */
typedef struct {
  int64_t function, operands[2];
} step;

/* Also the parameters of Chain, whose attributes hold the same arrays. */
typedef struct {
  size_t count;
  step steps[MOST_STEPS];
  ol_bounds bounds[MOST_STEPS];
} recipe;

#define STEP_INTS (sizeof(step) / sizeof(int64_t))

/* Its index, or -1. */
static int64_t function_of(const ol_node *node) {
  const ol_attr *form = ol_attr_find(node->attrs, "approximate");
  bool tanh_form = form && form->kind == OL_ATTR_STRING && strcmp(form->string, "tanh") == 0;
  for (size_t i = 0; i < OL_COUNT(functions); i++) {
    if (functions[i].op == node->op && (functions[i].tanh_form != NULL) == tanh_form)
      return (int64_t)i;
  }
  return -1;
}

bool ol_is_chainable(const ol_node *node) {
  if (!(node->op->flags & OL_ELEMENTWISE) || node->out[0]->type.dtype != ORLOP_FLOAT32)
    return false;
  return node->op == &ol_op_chain || function_of(node) >= 0;
}

static recipe recipe_of(const ol_node *node) {
  if (node->op == &ol_op_chain) return *(const recipe *)node->params;
  recipe own = {1, {{function_of(node), {0, node->input_count > 1}}}};
  bool has_bounds = node->op == &ol_op_clamp || node->op == &ol_op_clamp_grad;
  if (has_bounds) own.bounds[0] = *(const ol_bounds *)node->params;
  return own;
}

typedef struct {
  recipe recipe;
  ol_value *inputs[OL_MAX_OPERANDS];
  size_t input_count;
} draft;

/* The operand that reads `value`, or -1 if there is no room for it. */
static int64_t add_input(draft *d, ol_value *value) {
  for (size_t i = 0; i < d->input_count; i++) {
    if (d->inputs[i] == value) return (int64_t)i;
  }
  if (d->input_count == OL_MAX_OPERANDS) return -1;
  d->inputs[d->input_count] = value;
  return (int64_t)d->input_count++;
}

/* Where the node reads `latest`, it gets the result of the draft so far. */
static bool add_steps(draft *d, const ol_node *node, const ol_value *latest) {
  recipe more = recipe_of(node);
  const int64_t earlier = (int64_t)d->recipe.count;
  if (d->recipe.count + more.count > MOST_STEPS) return false;
  for (size_t i = 0; i < more.count; i++) {
    step next = more.steps[i];
    for (int64_t *operand = next.operands; operand < next.operands + 2; operand++) {
      if (*operand >= OL_MAX_OPERANDS) {
        *operand += earlier;
      } else if (node->in[*operand] == latest) {
        *operand = OL_MAX_OPERANDS + earlier - 1;
      } else {
        *operand = add_input(d, node->in[*operand]);
      }
      if (*operand < 0) return false;
    }
    d->recipe.bounds[d->recipe.count] = more.bounds[i];
    d->recipe.steps[d->recipe.count++] = next;
  }
  return true;
}

ol_value *ol_emit_chain(ol_builder *b, const ol_node *node, size_t index) {
  draft d = {0};
  const ol_value *link = node->in[index];
  if (!add_steps(&d, link->producer, NULL) || !add_steps(&d, node, link)) return NULL;
  int64_t steps[MOST_STEPS * STEP_INTS];
  float bounds[MOST_STEPS * 2];
  memcpy(steps, d.recipe.steps, sizeof steps);
  memcpy(bounds, d.recipe.bounds, sizeof bounds);
  return ol_emit(b, &ol_op_chain, (ol_values){d.inputs, d.input_count},
                 OL_ATTRS(OL_INTS("steps", steps, d.recipe.count * STEP_INTS),
                          {"bounds", OL_ATTR_FLOATS, d.recipe.count * 2, .floats = bounds}));
}

static void chain_parse(ol_attr_reader *reader, void *params) {
  recipe *r = params;
  ol_int_list steps = ol_attr_ints(reader, "steps");
  r->count = steps.count / STEP_INTS;
  memcpy(r->steps, steps.items, r->count * sizeof(step));
  memcpy(r->bounds, ol_attr_get(reader, "bounds", OL_ATTR_FLOATS)->floats,
         r->count * sizeof(ol_bounds));
}

typedef struct {
  const recipe *recipe;
  const ol_kernels *kernels;
  size_t input_count;
} bound_chain;

static void run_step(const bound_chain *chain, size_t index, size_t n, const void *const *operands,
                     float *result) {
  const step *s = &chain->recipe->steps[index];
  const function *f = &functions[s->function];
  const void *in[] = {operands[s->operands[0]], operands[s->operands[1]]};
  if (f->is_unary_kernel) {
    const void *entry = (const char *)chain->kernels->unary + f->kernel;
    (*(ol_unary_fn *const *)entry)(n, in[0], result);
  } else {
    const void *entry = (const char *)chain->kernels->binary + f->kernel;
    (*(ol_loop_fn *const *)entry)(n, in, result, &chain->recipe->bounds[index]);
  }
}

static void run_chain(size_t n, const void *const *in, void *out, const void *params) {
  const bound_chain *chain = params;
  const size_t last = chain->recipe->count - 1;
  _Alignas(OL_ALIGNMENT) float results[MOST_STEPS - 1][TILE];
  const void *operands[OL_MAX_OPERANDS + MOST_STEPS] = {0};
  for (size_t i = 0; i < last; i++) operands[OL_MAX_OPERANDS + i] = results[i];
  for (size_t done = 0; done < n; done += TILE) {
    for (size_t i = 0; i < chain->input_count; i++) operands[i] = (const float *)in[i] + done;
    for (size_t i = 0; i <= last; i++) {
      run_step(chain, i, OL_MIN(TILE, n - done), operands,
               i < last ? results[i] : (float *)out + done);
    }
  }
}

static void offer_chain(ol_bind *c) {
  const recipe *r = c->params;
  ol_map_step steps[MOST_STEPS];
  for (size_t i = 0; i < r->count; i++) {
    const function *f = &functions[r->steps[i].function];
    steps[i] = (ol_map_step){f->tanh_form ? f->tanh_form : f->op->name,
                             {(int)r->steps[i].operands[0], (int)r->steps[i].operands[1]},
                             {r->bounds[i].min, r->bounds[i].max}};
  }
  ol_offer_map(c, steps, r->count);
}

static ol_status chain_bind(ol_bind *c) {
  if (c->offer) offer_chain(c);
  bound_chain *chain = OL_NEW(c->arena, bound_chain, 1);
  if (!chain) return ol_out_of_memory();
  *chain = (bound_chain){c->params, c->kernels, c->input_count};
  ol_loop loop = {.run = run_chain, .params = chain};
  for (size_t i = 0; i < chain->recipe->count; i++) {
    loop.cost = OL_MAX(loop.cost, functions[chain->recipe->steps[i].function].cost);
  }
  return ol_bind_loop(c, &loop);
}

const ol_op ol_op_chain = {
    .name = "Chain",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"inputs", OL_F32_TYPE, OL_VARIADIC}),
    .params_size = sizeof(recipe),
    .parse = chain_parse,
    OL_ELEMENTWISE_RECORD,
    .bind = chain_bind,
};
