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

#define STORED_TYPES \
  (OL_F32_TYPE | OL_HALF_TYPES | OL_BOOL_TYPE | (OL_INTEGER_TYPES & ~OL_BIT(ORLOP_UINT64)))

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

static size_t input_count(const ol_command *map) {
  size_t count = 0;
  while (count < OL_MAP_INPUTS && map->operands[1 + count].region != OL_NO_REGION) count++;
  return count;
}

/* Nothing may round twice, so float64 only becomes float32, and no integer becomes bfloat16. */
bool ol_has_formulas(const ol_command *map) {
  orlop_dtype result = map->operands[0].dtype;
  bool rounds_to_float32 = is_function(map, "Cast") && result == ORLOP_FLOAT32;
  ol_dtypes loaded = STORED_TYPES | (rounds_to_float32 ? OL_FLOAT_TYPES : 0);
  for (size_t i = 0; i < input_count(map); i++) {
    if (!ol_dtype_in(map->operands[1 + i].dtype, loaded)) return false;
  }
  for (size_t i = 0; i < map->map.step_count; i++) {
    if (!formula_of(map, i)) return false;
  }
  return ol_dtype_in(result, STORED_TYPES) && (works_in_floats(map) || result != ORLOP_BFLOAT16);
}

/* Float32 is written into the kernel, which then has no branches for it. Other types share one. */
static void add_operand(ol_text *source, const ol_command *map, size_t operand) {
  ol_text_add(source, "BUFFER(char, %zu), ", operand);
  if (map->operands[operand].dtype == ORLOP_FLOAT32) {
    ol_text_add(source, "TYPE_FLOAT32");
  } else {
    ol_text_add(source, "p.types[%zu]", operand);
  }
}

/* Spells the formula's names out: a, b and c are the step's operands, and k0 to k2 its constants.
 */
static void add_step(ol_text *source, const ol_command *map, size_t step) {
  static const char names[] = "abc";
  const int *operands = map->map.steps[step].operands;
  for (size_t i = 0; i < OL_STEP_CONSTANTS; i++) {
    ol_text_add(source, "#define %c v[%d]\n", names[i], operands[i]);
    ol_text_add(source, "#define k%zu p.constants[%zu]\n", i, step * OL_STEP_CONSTANTS + i);
  }
  ol_text_add(source, "  v[%zu] = %s;\n", OL_MAP_INPUTS + step, formula_of(map, step));
  for (size_t i = 0; i < OL_STEP_CONSTANTS; i++)
    ol_text_add(source, "#undef %c\n#undef k%zu\n", names[i], i);
}

void ol_write_map_kernel(const ol_command *map, ol_text *source) {
  const char *domain = works_in_floats(map) ? "float" : "integer";
  ol_text_add(source,
              "KERNEL(map, map_params) {\n"
              "  if (THREAD_ID >= p.count) return;\n"
              "  places where = walk_to(p.walk, THREAD_ID);\n"
              "  %s v[%d];\n",
              works_in_floats(map) ? "float" : "int64_t", OL_MAP_INPUTS + OL_MAP_STEPS);
  for (size_t i = 1; i <= input_count(map); i++) {
    ol_text_add(source, "  v[%zu] = load_%s(", i - 1, domain);
    add_operand(source, map, i);
    ol_text_add(source, ", where.at[%zu]);\n", i);
  }
  for (size_t i = 0; i < map->map.step_count; i++) add_step(source, map, i);
  ol_text_add(source, "  store_%s(", domain);
  add_operand(source, map, 0);
  ol_text_add(source, ", THREAD_ID, v[%zu]);\n}\n", OL_MAP_INPUTS + map->map.step_count - 1);
}
