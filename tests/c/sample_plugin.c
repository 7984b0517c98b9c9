/* Operators that between them use all of the plug-in interface, and one that misuses it. */
#include <orlop.h>
#include <stdbool.h>
#include <string.h>

static int64_t count_of(const orlop_operand *x) {
  int64_t count = 1;
  for (int axis = 0; axis < x->rank; axis++) count *= x->dims[axis];
  return count;
}

static double get(const orlop_operand *x, int64_t i) {
  if (x->dtype == ORLOP_FLOAT64) return ((const double *)x->data)[i];
  if (x->dtype == ORLOP_INT32) return ((const int32_t *)x->data)[i];
  if (x->dtype == ORLOP_INT8) return ((const int8_t *)x->data)[i];
  if (x->dtype != ORLOP_BFLOAT16) return ((const float *)x->data)[i];
  uint32_t bits = (uint32_t)((const uint16_t *)x->data)[i] << 16;
  float number;
  memcpy(&number, &bits, sizeof number);
  return number;
}

static void put(const orlop_operand *y, int64_t i, double value) {
  float number = (float)value;
  uint32_t bits;
  memcpy(&bits, &number, sizeof bits);
  if (y->dtype == ORLOP_FLOAT64) ((double *)y->data)[i] = value;
  if (y->dtype == ORLOP_INT32) ((int32_t *)y->data)[i] = (int32_t)value;
  if (y->dtype == ORLOP_INT8) ((int8_t *)y->data)[i] = (int8_t)value;
  if (y->dtype == ORLOP_FLOAT32) ((float *)y->data)[i] = number;
  if (y->dtype == ORLOP_BFLOAT16) ((uint16_t *)y->data)[i] = (uint16_t)(bits >> 16);
}

/* ---- Scale multiplies by its user data. Convert gives the type that its attribute names. ---- */

static const char *scale(const orlop_call *c) {
  double factor = *(const double *)c->user;
  for (int64_t i = 0; i < count_of(c->inputs); i++) put(c->outputs, i, factor * get(c->inputs, i));
  return NULL;
}

static const char *scale_gradient(const orlop_call *c) {
  double factor = *(const double *)c->user;
  for (int64_t i = 0; i < count_of(c->inputs); i++) {
    put(c->input_gradients, i, factor * get(c->output_gradients, i));
  }
  return NULL;
}

static const char *convert_infer(const orlop_call *c) {
  if (c->attribute_count != 1 || !c->attributes[0].ints) return "it needs the attribute 'to'";
  c->outputs[0].dtype = (orlop_dtype)c->attributes[0].ints[0];
  return NULL;
}

/* ---- Powers: output k is the sum over inputs j of (j + 1) * x[j]^(k + 1). ---- */

static double power(double x, size_t exponent) {
  return exponent ? x * power(x, exponent - 1) : 1;
}

static const char *powers(const orlop_call *c) {
  for (size_t k = 0; k < c->output_count; k++) {
    if (!c->outputs[k].dtype != !c->outputs[k].data) return "an output is only half there";
    for (int64_t i = 0; c->outputs[k].dtype && i < count_of(c->inputs); i++) {
      double sum = 0;
      for (size_t j = 0; j < c->input_count; j++) {
        if (c->inputs[j].dtype) sum += (double)(j + 1) * power(get(&c->inputs[j], i), k + 1);
      }
      put(&c->outputs[k], i, sum);
    }
  }
  return NULL;
}

static const char *powers_gradient(const orlop_call *c) {
  for (size_t j = 0; j < c->input_count; j++) {
    const orlop_operand *x = &c->inputs[j], *dx = &c->input_gradients[j];
    if (dx->data && dx->dtype != x->dtype) return "a gradient differs in type from its input";
    for (size_t k = 0; dx->data && k < c->output_count; k++) {
      const orlop_operand *dy = &c->output_gradients[k];
      if (dy->dtype != c->outputs[k].dtype) return "a gradient differs in type from its output";
      for (int64_t i = 0; dy->dtype && i < count_of(x); i++) {
        double slope = (double)((j + 1) * (k + 1)) * power(get(x, i), k);
        put(dx, i, get(dx, i) + slope * get(dy, i));
      }
    }
  }
  return NULL;
}

/* ---- Twice: the input, and then the same again along the first axis. ---- */

static const char *twice_infer(const orlop_call *c) {
  if (c->inputs[0].dims[0] != -1) c->outputs[0].dims[0] *= 2;
  return NULL;
}

static const char *twice(const orlop_call *c) {
  int64_t count = count_of(c->inputs);
  for (int64_t i = 0; i < 2 * count; i++) put(c->outputs, i, get(c->inputs, i % count));
  return NULL;
}

/* ---- Echo has no inputs. It lists each attribute's kind and items; of strings, lengths. ---- */

static const char *echo_infer(const orlop_call *c) {
  c->outputs[0].dtype = ORLOP_FLOAT64;
  c->outputs[0].rank = 1;
  c->outputs[0].dims[0] = (int64_t)c->attribute_count;
  for (size_t i = 0; i < c->attribute_count; i++) {
    c->outputs[0].dims[0] += (int64_t)c->attributes[i].count;
  }
  return c->input_count ? "it takes no inputs" : NULL;
}

static const char *echo(const orlop_call *c) {
  double *y = c->outputs[0].data;
  for (const orlop_attribute *a = c->attributes; a < c->attributes + c->attribute_count; a++) {
    *y++ = (a->ints ? 100 : 0) + (a->floats ? 200 : 0) + (a->strings ? 400 : 0);
    for (size_t i = 0; a->ints && i < a->count; i++) *y++ = (double)a->ints[i];
    for (size_t i = 0; a->floats && i < a->count; i++) *y++ = a->floats[i];
    for (size_t i = 0; a->strings && i < a->count; i++) *y++ = (double)strlen(a->strings[i]);
  }
  return NULL;
}

/* ---- Faulty does the wrong that its attribute names. ---- */

static bool has_fault(const orlop_call *c, const char *fault) {
  return strcmp(c->attributes[0].strings[0], fault) == 0;
}

static const char *faulty_infer(const orlop_call *c) {
  orlop_operand *y = &c->outputs[0];
  bool is_dynamic = y->dims[0] == -1;
  if (has_fault(c, "no type")) y->dtype = (orlop_dtype)1000;
  if (has_fault(c, "strings")) y->dtype = ORLOP_STRING;
  if (has_fault(c, "high rank")) y->rank = ORLOP_MAX_RANK + 1;
  if (has_fault(c, "no rank")) y->rank = -1;
  if (has_fault(c, "doubles unknown")) y->dims[0] *= 2;
  if (has_fault(c, "adds to unknown")) y->dims[0] += 1;
  if (has_fault(c, "never known")) y->dims[0] = -1;
  if (has_fault(c, "huge")) y->dims[1] = INT64_MAX;
  if (has_fault(c, "changes type") && !is_dynamic) y->dtype = ORLOP_FLOAT64;
  if (has_fault(c, "changes rank") && !is_dynamic) y->rank = 1;
  if (has_fault(c, "no dims")) y->dims = NULL;
  return has_fault(c, "infer") ? "100% refused" : NULL;
}

static const char *faulty(const orlop_call *c) {
  if (has_fault(c, "compute")) return "it cannot compute";
  scale(c);
  if (has_fault(c, "scribbles")) c->outputs[0].dims[0] = c->inputs[0].dims[0] = 1000;
  return NULL;
}

static const char *faulty_gradient(const orlop_call *c) {
  return "it cannot differentiate";
}

static double one = 1, two = 2, three = 3;

#define OPERATOR(...) {sizeof(orlop_operator), __VA_ARGS__}

static const orlop_operator operators[] = {
    OPERATOR("test", "Scale", 0, 2, &two, NULL, scale, scale_gradient),
    OPERATOR("test", "Scale", 3, 4, &three, NULL, scale, scale_gradient),
    OPERATOR("test", "Convert", 0, 0, &one, convert_infer, scale, scale_gradient),
    OPERATOR("test", "Powers", .compute = powers, .gradient = powers_gradient),
    OPERATOR("test", "Twice", .infer = twice_infer, .compute = twice),
    OPERATOR("test", "Echo", .infer = echo_infer, .compute = echo),
    OPERATOR("test", "Faulty", 0, 0, &one, faulty_infer, faulty, faulty_gradient),

    /* Names that the standard has too. */
    OPERATOR("test", "Identity", 0, 0, &two, NULL, scale, scale_gradient),
    OPERATOR("ai.onnx", "Softsign", 0, 0, &two, NULL, scale, scale_gradient),
};

ORLOP_API orlop_plugin_fn orlop_plugin_operator;

const orlop_operator *orlop_plugin_operator(size_t index) {
  return index < sizeof operators / sizeof *operators ? &operators[index] : NULL;
}
