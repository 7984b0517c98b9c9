/* AdamWOptimizer, SGDOptimizerV2 and InplaceClipGradNorm, over sequences of float32 tensors. A run
 * never writes to its inputs, so these update copies, which are their outputs. */
#include <math.h>

#include "kernels/optimizer.h"
#include "ops/control/sequence.h"
#include "ops/gradient_tensors.h"
#include "ops/ort_training/records.h"

#define UPDATE_REASON "it is part of an optimizer"

static const ol_tensor *item(const ol_call *c, size_t input, size_t index) {
  return ol_tensor_items(c->in[input])[index];
}

/* Checks that the inputs from `first` to `last` hold float32 tensors of the same shapes. */
static ol_status check_sequences(const ol_call *c, size_t first, size_t last) {
  size_t length = ol_sequence_length(c->in[first]);
  for (size_t input = first; input <= last; input++) {
    const char *name = ol_op_input(c->node->op, input)->name;
    if (ol_sequence_length(c->in[input]) != length) {
      return OL_BAD_INPUT("'%s' holds %zu tensors, but must hold %zu", name,
                          ol_sequence_length(c->in[input]), length);
    }
    for (size_t i = 0; i < length; i++) {
      ol_type expected = item(c, first, i)->type;
      expected.dtype = ORLOP_FLOAT32;
      const ol_type *type = &item(c, input, i)->type;
      if (type->dtype == expected.dtype && ol_shapes_equal(type, &expected)) continue;
      return OL_BAD_INPUT("item %zu of '%s' is %s, but must be %s", i, name, ol_describe(type).text,
                          ol_describe(&expected).text);
    }
  }
  return NULL;
}

/* Sets an output to a sequence of copies of an input's items. */
static ol_status copy_items(ol_call *c, size_t input, size_t output) {
  OL_TRY(ol_tensor_from_data(&c->in[input]->type, c->in[input]->data, &c->out[output]));
  ol_tensor **items = ol_items_to_fill(c->out[output]);
  for (size_t i = 0; i < ol_sequence_length(c->in[input]); i++) {
    ol_tensor *copy;
    OL_TRY(ol_tensor_from_data(&items[i]->type, items[i]->data, &copy));
    ol_tensor_release(items[i]);
    items[i] = copy;
  }
  return NULL;
}

static float *output_elements(const ol_call *c, size_t output, size_t index) {
  return ol_tensor_items(c->out[output])[index]->data;
}

/* What both optimizers begin with. The first output tells whether there is an update, and has the
 * shape of input `flag_like`. The last input may forbid one. */
static ol_status begin_update(ol_call *c, size_t flag_like, double *rate, bool *updates) {
  OL_TRY(ol_check_single("lr", &c->in[0]->type));
  *rate = ol_read_number(ORLOP_FLOAT32, c->in[0]->data, 0);
  int64_t signal = 1;
  const ol_tensor *given = c->in[c->input_count - 1];
  if (given) OL_TRY(ol_read_single("update_signal", given, &signal));
  *updates = signal != 0;
  ol_type flag = c->in[flag_like]->type;
  flag.dtype = ORLOP_BOOL;
  return ol_tensor_from_data(&flag, &(uint8_t){*updates}, &c->out[0]);
}

static void set_update_types(ol_infer *c, size_t flag_like) {
  c->out[0] = *c->in[flag_like];
  c->out[0].dtype = ORLOP_BOOL;
  for (size_t i = 1; i < c->output_count; i++)
    c->out[i] = (ol_type){ORLOP_SEQUENCE, 1, {OL_UNKNOWN}};
}

enum { ADAM_STEP = 1, ADAM_WEIGHTS, ADAM_GRADIENTS, ADAM_MEANS, ADAM_SQUARES };

typedef struct {
  float alpha, beta, epsilon, weight_decay;
  bool corrects_bias;
  bool decays_last; /* mode 1, whose epsilon is also added before the bias is corrected */
} adam_params;

static void adam_parse(ol_attr_reader *reader, void *params) {
  adam_params *p = params;
  p->alpha = ol_attr_float(reader, "alpha", 0.9f);
  p->beta = ol_attr_float(reader, "beta", 0.999f);
  p->epsilon = ol_attr_float(reader, "epsilon", 1e-8f);
  p->weight_decay = ol_attr_float(reader, "weight_decay", 0.01f);
  p->corrects_bias = ol_attr_bool(reader, "correct_bias", true);
  int64_t mode = ol_attr_int(reader, "adam_mode", 0);
  if (mode != 0 && mode != 1) ol_attr_reject(reader, "attribute 'adam_mode' must be 0 or 1");
  p->decays_last = mode == 1;
}

static ol_adam_step adam_step(const adam_params *p, double rate, int64_t number) {
  double mean_bias = p->corrects_bias ? 1 - pow(p->alpha, (double)number) : 1;
  double root_bias = p->corrects_bias ? sqrt(1 - pow(p->beta, (double)number)) : 1;
  double keep = 1 - rate * p->weight_decay;
  return (ol_adam_step){
      .gradient_scale = 1,
      .keep = (float)keep,
      .mean_step = 1 - p->alpha,
      .square_step = 1 - p->beta,
      .square_keep = p->beta,
      .step_size = (float)(rate / mean_bias * (p->decays_last ? keep * root_bias : 1)),
      .square_correction = p->decays_last ? 1 : (float)(1 / root_bias),
      .eps = p->epsilon};
}

static ol_status adam_types(ol_infer *c) {
  set_update_types(c, ADAM_STEP);
  return NULL;
}

static ol_status adam_evaluate(ol_call *c) {
  int64_t number;
  double rate;
  bool updates;
  OL_TRY(ol_read_single("step", c->in[ADAM_STEP], &number));
  OL_TRY(check_sequences(c, ADAM_WEIGHTS, ADAM_SQUARES));
  OL_TRY(begin_update(c, ADAM_STEP, &rate, &updates));
  OL_TRY(copy_items(c, ADAM_WEIGHTS, 1));
  OL_TRY(copy_items(c, ADAM_MEANS, 2));
  OL_TRY(copy_items(c, ADAM_SQUARES, 3));
  ol_adam_step step = adam_step(c->params, rate, number);
  for (size_t i = 0; updates && i < ol_sequence_length(c->in[ADAM_WEIGHTS]); i++) {
    const ol_tensor *gradient = item(c, ADAM_GRADIENTS, i);
    c->kernels->optimizer->adam(&step, ol_type_count(&gradient->type), gradient->data,
                                output_elements(c, 1, i), output_elements(c, 2, i),
                                output_elements(c, 3, i));
  }
  return NULL;
}

const ol_op ol_op_ort_adamw = {
    OL_ORT_RECORD("AdamWOptimizer"),
    .inputs =
        OL_INPUTS({"lr", OL_F32_TYPE}, {"step", OL_BIT(ORLOP_INT64)}, {"weights", OL_SEQUENCE_TYPE},
                  {"gradients", OL_SEQUENCE_TYPE}, {"momentums_1", OL_SEQUENCE_TYPE},
                  {"momentums_2", OL_SEQUENCE_TYPE}, {"update_signal", OL_BOOL_TYPE, OL_OPTIONAL}),
    .extra_outputs = 3,
    .params_size = sizeof(adam_params),
    .parse = adam_parse,
    .types = adam_types,
    .evaluate = adam_evaluate,
    .no_gradient = UPDATE_REASON,
};

enum { SGD_RATE, SGD_WEIGHTS, SGD_GRADIENTS };

static ol_status sgd_types(ol_infer *c) {
  set_update_types(c, SGD_RATE);
  return NULL;
}

static ol_status sgd_evaluate(ol_call *c) {
  double rate;
  bool updates;
  OL_TRY(check_sequences(c, SGD_WEIGHTS, SGD_GRADIENTS));
  OL_TRY(begin_update(c, SGD_RATE, &rate, &updates));
  OL_TRY(copy_items(c, SGD_WEIGHTS, 1));
  ol_sgd_step step = {.gradient_scale = 1, .rate = (float)rate};
  for (size_t i = 0; updates && i < ol_sequence_length(c->in[SGD_WEIGHTS]); i++) {
    const ol_tensor *gradient = item(c, SGD_GRADIENTS, i);
    c->kernels->optimizer->sgd(&step, ol_type_count(&gradient->type), gradient->data,
                               output_elements(c, 1, i), NULL);
  }
  return NULL;
}

const ol_op ol_op_ort_sgd = {
    OL_ORT_RECORD("SGDOptimizerV2"),
    .inputs =
        OL_INPUTS({"lr", OL_F32_TYPE}, {"weights", OL_SEQUENCE_TYPE},
                  {"gradients", OL_SEQUENCE_TYPE}, {"update_signal", OL_BOOL_TYPE, OL_OPTIONAL}),
    .extra_outputs = 1,
    .types = sgd_types,
    .evaluate = sgd_evaluate,
    .no_gradient = UPDATE_REASON,
};

#define NORM_EPSILON 1e-6

static void clip_parse(ol_attr_reader *reader, void *params) {
  static const char *const norms[] = {"fro", NULL};
  ol_attr_choice(reader, "norm_type", norms);
  *(float *)params = ol_attr_float(reader, "max_norm", 1);
}

static ol_status clip_evaluate(ol_call *c) {
  OL_TRY(check_sequences(c, 0, 0));
  OL_TRY(copy_items(c, 0, 0));
  size_t length = ol_sequence_length(c->in[0]);
  double squares = 0;
  for (size_t i = 0; i < length; i++) {
    size_t count = ol_type_count(&item(c, 0, i)->type);
    squares += c->kernels->optimizer->sum_of_squares(count, output_elements(c, 0, i));
  }
  float factor = (float)(*(const float *)c->params / (sqrt(squares) + NORM_EPSILON));
  if (factor >= 1) return NULL;
  for (size_t i = 0; i < length; i++) {
    size_t count = ol_type_count(&item(c, 0, i)->type);
    float *gradient = output_elements(c, 0, i);
    for (size_t k = 0; k < count; k++) gradient[k] *= factor;
  }
  return NULL;
}

const ol_op ol_op_ort_clip_norm = {
    OL_ORT_RECORD("InplaceClipGradNorm"), .inputs = OL_INPUTS({"gradients", OL_SEQUENCE_TYPE}),
    .params_size = sizeof(float),         .parse = clip_parse,
    .types = ol_sequence_types,           .evaluate = clip_evaluate,
    .no_gradient = UPDATE_REASON,
};
