#include "gpu/lower/formulas.h"

#include <string.h>

#include "tensor/dtype.h"

const ol_formula ol_formulas[] = {
    {"Add", "a + b", "WRAPPED(a, +, b)"},
    {"Sub", "a - b", "WRAPPED(a, -, b)"},
    {"Mul", "a * b", "WRAPPED(a, *, b)"},
    {"Div", "a / b", "quotient(a, b)"},
    {"Pow", "pow(a, b)"},
    {"Min", "minimum(a, b)", "a < b ? a : b"},
    {"Max", "maximum(a, b)", "a > b ? a : b"},
    {"Neg", "-a", "WRAPPED(0, -, a)"},
    {"Abs", "fabs(a)", "a < 0 ? WRAPPED(0, -, a) : a"},
    {"Sign", "fabs(a) > 0.0f ? copysign(1.0f, a) : a", "(a > 0) - (a < 0)"},
    {"Floor", "floor(a)"},
    {"Ceil", "ceil(a)"},
    {"Round", "rint(a)"},
    {"Reciprocal", "1.0f / a"},
    {"Sqrt", "sqrt(a)"},
    {"NormRoot", "sqrt(a)"},
    {"Exp", "exp(a)"},
    {"Expm1", "expm1(a)"},
    {"Log", "log(a)"},
    {"Log1p", "log1p(a)"},
    {"Erf", "erf(a)"},
    {"Sin", "sin(a)"},
    {"Cos", "cos(a)"},
    {"Tan", "tan(a)"},
    {"Asin", "asin(a)"},
    {"Acos", "acos(a)"},
    {"Atan", "atan(a)"},
    {"Sinh", "sinh(a)"},
    {"Cosh", "cosh(a)"},
    {"Tanh", "tanh(a)"},
    {"Asinh", "asinh(a)"},
    {"Acosh", "acosh(a)"},
    {"Atanh", "atanh(a)"},
    {"Sigmoid", "sigmoid(a)"},
    {"Softplus", "maximum(a, 0.0f) + log1p(exp(-fabs(a)))"},
    {"HardSwish", "hard_swish(a)"},
    {"Gelu", "through_gate(a, gelu_gate(a))"},
    {"GeluTanh", "through_gate(a, gelu_tanh_gate(a))"},
    {"GeluGrad", "a * gelu_slope(b)"},
    {"GeluTanhGrad", "a * gelu_tanh_slope(b)"},
    {"Clamp", "clamped(a, k0, k1)"},
    {"ClampGrad", "gated(a, b, k0, k1)"},
    {"Elu", "k1 * (a > 0.0f ? a : k0 * expm1(a / k2))"},
    {"PRelu", "a < 0.0f ? a * b : a"},
    {"IsInf", "fabs(a) == INFINITY ? (a < 0.0f ? k0 : k1) : 0.0f"},
    {"Equal", "a == b", "a == b"},
    {"Less", "a < b", "a < b"},
    {"LessOrEqual", "a <= b", "a <= b"},
    {"And", NULL, "a & b"},
    {"Or", NULL, "a | b"},
    {"Xor", NULL, "a ^ b"},
    {"Not", NULL, "!a"},
    {"Where", "a != 0.0f ? b : c", "a ? b : c"},
    {"Cast", "a", "a"},
    {0},
};

#define FLOATS (OL_FLOAT_TYPES | OL_HALF_TYPES)

/* How an element `x` becomes a float or an int64_t, and how a result `r` of either kind is stored.
 */
typedef struct {
  const char *stored, *loaded;
  const char *from_float, *from_integer;
} element_type;

static const element_type types[OL_DTYPE_COUNT] = {
    [ORLOP_FLOAT32] = {"float", "x", "r", "(float)r"},
    [ORLOP_FLOAT16] = {"uint16_t", "from_float16(x)", "to_float16(r)", "to_float16((float)r)"},
    [ORLOP_BFLOAT16] = {"uint16_t", "from_bfloat16(x)", "to_bfloat16(r)"},
    [ORLOP_FLOAT64] = {"uint64_t", "from_float64(x)"},
    [ORLOP_BOOL] = {"uint8_t", "x != 0", "r != 0.0f", "r != 0"},
    [ORLOP_INT8] = {"int8_t", "x", "saturated(r, 0x7f, 1)", "r"},
    [ORLOP_UINT8] = {"uint8_t", "x", "saturated(r, 0xff, 0)", "r"},
    [ORLOP_INT16] = {"int16_t", "x", "saturated(r, 0x7fff, 1)", "r"},
    [ORLOP_UINT16] = {"uint16_t", "x", "saturated(r, 0xffff, 0)", "r"},
    [ORLOP_INT32] = {"int32_t", "x", "saturated(r, 0x7fffffff, 1)", "r"},
    [ORLOP_UINT32] = {"uint32_t", "x", "saturated(r, 0xffffffff, 0)", "r"},
    [ORLOP_INT64] = {"int64_t", "x", "saturated(r, 0x7fffffffffffffff, 1)", "r"},
};

static bool is_function(const ol_command *map, const char *name) {
  return strcmp(map->map.steps[0].function, name) == 0;
}

static bool works_in_floats(const ol_command *map) {
  return ol_dtype_in(map->operands[is_function(map, "Where") ? 2 : 1].dtype, FLOATS);
}

static const char *formula_of(const ol_command *map, size_t step) {
  const ol_formula *formula = ol_formulas;
  while (formula->name && strcmp(formula->name, map->map.steps[step].function) != 0) formula++;
  return works_in_floats(map) ? formula->floats : formula->integers;
}

static const char *storing_of(const ol_command *map) {
  const element_type *type = &types[map->operands[0].dtype];
  return works_in_floats(map) ? type->from_float : type->from_integer;
}

static size_t input_count(const ol_command *map) {
  size_t count = 0;
  while (count < OL_MAP_INPUTS && map->operands[1 + count].region != OL_NO_REGION) count++;
  return count;
}

bool ol_has_formulas(const ol_command *map) {
  bool rounds_to_float32 = is_function(map, "Cast") && map->operands[0].dtype == ORLOP_FLOAT32;
  for (size_t i = 0; i < input_count(map); i++) {
    orlop_dtype dtype = map->operands[1 + i].dtype;
    if (!types[dtype].loaded || (dtype == ORLOP_FLOAT64 && !rounds_to_float32)) return false;
  }
  for (size_t i = 0; i < map->map.step_count; i++) {
    if (!formula_of(map, i)) return false;
  }
  return storing_of(map) != NULL;
}

void ol_write_map_kernel(const ol_command *map, ol_text *source) {
  ol_text_add(source,
              "KERNEL(map, map_params) {\n"
              "  if (THREAD_ID >= p.count) return;\n"
              "  places where = walk_to(p.walk, THREAD_ID);\n"
              "  %s v[%d], a, b, c, r;\n"
              "  float k0, k1, k2;\n",
              works_in_floats(map) ? "float" : "int64_t", OL_MAP_INPUTS + OL_MAP_STEPS);
  for (size_t i = 1; i <= input_count(map); i++) {
    const element_type *type = &types[map->operands[i].dtype];
    ol_text_add(source, "  { %s x = BUFFER(%s, %zu)[where.at[%zu]]; v[%zu] = %s; }\n", type->stored,
                type->stored, i, i, i - 1, type->loaded);
  }
  for (size_t i = 0; i < map->map.step_count; i++) {
    const int *operands = map->map.steps[i].operands;
    ol_text_add(source, "  a = v[%d]; b = v[%d]; c = v[%d];\n", operands[0], operands[1],
                operands[2]);
    for (size_t k = 0; k < OL_STEP_CONSTANTS; k++)
      ol_text_add(source, "  k%zu = p.constants[%zu];\n", k, i * OL_STEP_CONSTANTS + k);
    ol_text_add(source, "  r = v[%zu] = %s;\n", OL_MAP_INPUTS + i, formula_of(map, i));
  }
  const char *stored = types[map->operands[0].dtype].stored;
  ol_text_add(source, "  BUFFER(%s, 0)[THREAD_ID] = (%s)(%s);\n}\n", stored, stored,
              storing_of(map));
}
