/* A plug-in with one operator that trains: the Snake activation of audio models,
 *
 *   y = x + sin(alpha * x)^2 / (alpha + epsilon)
 *
 * where x is [N, C, ...], alpha is a weight for each channel, and epsilon is an attribute.
 *
 *   cc -O2 -shared -fPIC snake_plugin.c -o libsnake_plugin.so -lm
 *   orlop train net.onnx --plugin libsnake_plugin.so --data x.npy --labels y.npy -o trained.onnx */
#include <math.h>
#include <orlop.h>
#include <string.h>

static float epsilon_of(const orlop_call *call) {
  for (size_t i = 0; i < call->attribute_count; i++) {
    const orlop_attribute *a = &call->attributes[i];
    if (strcmp(a->name, "epsilon") == 0 && a->floats && a->count == 1) return a->floats[0];
  }
  return 1e-9f;
}

/* The output starts with the type and shape of x, so there is only checking to do. Without it, a
 * wrong model would make the functions below read out of bounds. */
static const char *infer(const orlop_call *call) {
  if (call->input_count != 2 || call->output_count != 1) return "it takes x and alpha, and gives y";
  const orlop_operand *x = &call->inputs[0], *alpha = &call->inputs[1];
  if (x->dtype != ORLOP_FLOAT32 || alpha->dtype != ORLOP_FLOAT32) return "it takes only float32";
  if (x->rank < 2 || alpha->rank != 1) return "x must be [N, C, ...], and alpha [C]";
  int are_known = x->dims[1] != -1 && alpha->dims[0] != -1;
  return are_known && x->dims[1] != alpha->dims[0] ? "each channel needs one alpha" : NULL;
}

/* How many elements the axes from `first` on span. */
static int64_t span(const orlop_operand *x, int first) {
  int64_t count = 1;
  for (int axis = first; axis < x->rank; axis++) count *= x->dims[axis];
  return count;
}

static const char *compute(const orlop_call *call) {
  const orlop_operand *input = &call->inputs[0];
  int64_t count = span(input, 0), channels = input->dims[1], plane = span(input, 2);
  const float *x = input->data, *alphas = call->inputs[1].data;
  float *y = call->outputs[0].data;
  float epsilon = epsilon_of(call);
  for (int64_t i = 0; i < count; i++) {
    float alpha = alphas[i / plane % channels];
    float sine = sinf(alpha * x[i]);
    y[i] = x[i] + sine * sine / (alpha + epsilon);
  }
  return NULL;
}

static const char *gradient(const orlop_call *call) {
  const orlop_operand *input = &call->inputs[0];
  int64_t count = span(input, 0), channels = input->dims[1], plane = span(input, 2);
  const float *x = input->data, *alphas = call->inputs[1].data;
  const float *dy = call->output_gradients[0].data;
  float *dx = call->input_gradients[0].data, *d_alphas = call->input_gradients[1].data;
  float epsilon = epsilon_of(call);
  for (int64_t i = 0; i < count; i++) {
    int64_t channel = i / plane % channels;
    float alpha = alphas[channel], scale = 1 / (alpha + epsilon);
    float sine = sinf(alpha * x[i]), slope = sinf(2 * alpha * x[i]) * scale;
    if (dx) dx[i] += dy[i] * (1 + alpha * slope);
    if (d_alphas) d_alphas[channel] += dy[i] * (x[i] * slope - sine * sine * scale * scale);
  }
  return NULL;
}

static const orlop_operator snake = {
    .size = sizeof snake,
    .domain = "com.example",
    .name = "Snake",
    .infer = infer,
    .compute = compute,
    .gradient = gradient,
};

ORLOP_API orlop_plugin_fn orlop_plugin_operator;

const orlop_operator *orlop_plugin_operator(size_t index) {
  return index == 0 ? &snake : NULL;
}
