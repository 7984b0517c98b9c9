/* Prints docs/operators.md from the operator records. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ops/ops.h"

static const char introduction[] =
    "# Operators\n"
    "\n"
    "`make docs` generates this file from the operator records.\n"
    "\n"
    "**Versions** are those of the domain's operator set. The records follow the standard up to "
    "opset %d.\n"
    "\n"
    "**Types** are what each input accepts; an input that must be like an earlier one is left "
    "out.\n"
    "An operator that is built from others also has the limits of those parts.\n"
    "\n"
    "- *floats*: float32 and float64. *integers*: signed and unsigned, of 8 to 64 bits.\n"
    "- *narrow*: float16, bfloat16, and the 8-, 6-, 4- and 2-bit types other than int8 and uint8.\n"
    "- *widened*: the narrow types that are not named, which are computed in float32 between "
    "Casts.\n"
    "- *tensors*: every element type, some narrow ones by widening. *any*: sequences and maps "
    "too.\n"
    "\n"
    "**Gradient** says whether training can pass through the operator.\n"
    "\n"
    "- *yes*: it can, and the tests compare the gradient with finite differences.\n"
    "- *no*, with the reason: its results count as constants, and gradients stop there.\n"
    "- A dash: it does not map floats to floats.\n";

/* Wider sets come first. */
static const struct {
  const char *name;
  ol_dtypes members;
} groups[] = {{"floats", OL_FLOAT_TYPES},
              {"integers", OL_INTEGER_TYPES},
              {"signed integers", OL_SIGNED_TYPES},
              {"unsigned integers", OL_UNSIGNED_TYPES},
              {"narrow", OL_NARROW_TYPES}};

static bool has_all(ol_dtypes set, ol_dtypes members) {
  return (set & members) == members;
}

static void print_item(const char **separator, const char *name) {
  printf("%s%s", *separator, name);
  *separator = ", ";
}

static void print_types(ol_dtypes accepted) {
  const char *separator = "";
  ol_dtypes widened = accepted & OL_F32_TYPE ? OL_NARROW_TYPES & ~accepted : 0;
  if (has_all(accepted | widened, OL_TENSOR_TYPES)) {
    bool any = has_all(accepted, OL_SEQUENCE_TYPE | OL_MAP_TYPE);
    print_item(&separator, any ? "any" : "tensors");
    if (any) return;
    accepted &= ~OL_TENSOR_TYPES;
    widened = 0;
  }
  for (size_t i = 0; i < OL_COUNT(groups); i++) {
    if (!has_all(accepted, groups[i].members)) continue;
    print_item(&separator, groups[i].name);
    accepted &= ~groups[i].members;
  }
  for (orlop_dtype dtype = ORLOP_FLOAT32; dtype <= ORLOP_NONE; dtype++) {
    bool exists = ol_dtype_bits(dtype) != 0;
    if (exists && ol_dtype_in(dtype, accepted)) print_item(&separator, ol_dtype_name(dtype));
  }
  if (widened) print_item(&separator, "widened");
}

/* Neighbours that accept the same types share an entry. */
static void print_inputs(ol_inputs inputs) {
  const char *separator = "";
  for (size_t i = 0; i < inputs.count; i++) {
    const ol_input *input = &inputs.items[i];
    if (input->dtypes & OL_LIKE_BIT) continue;
    printf("%s`%s`", separator, input->name);
    separator = ", ";
    if (i + 1 < inputs.count && input[1].dtypes == input->dtypes) continue;
    printf(": ");
    print_types(input->dtypes);
    separator = "; ";
  }
}

static bool can_carry_gradient(const ol_op *op) {
  for (size_t i = 0; i < op->inputs.count; i++) {
    const ol_input *input = &op->inputs.items[i];
    if (input->flags & (OL_NO_GRADIENT | OL_SHAPE_ONLY)) continue;
    while (input->dtypes & OL_LIKE_BIT) input = &op->inputs.items[input->dtypes & ~OL_LIKE_BIT];
    if (input->dtypes & (OL_FLOAT_TYPES | OL_HALF_TYPES | OL_SEQUENCE_TYPE)) return true;
  }
  return false;
}

/* tests/python/test_every_gradient.py holds each answer to account, and refuses a bare "no". */
static void print_gradient(const ol_op *op) {
  if (op->no_gradient) {
    printf("no: %s", op->no_gradient);
  } else if (op->grad) {
    printf("yes");
  } else if (!can_carry_gradient(op)) {
    printf("-");
  } else {
    printf("%s", op->expand ? "yes" : "no");
  }
}

static void print_row(const ol_op *op) {
  int since = OL_MAX(op->since, 1);
  printf("| %s | %d", op->name, since);
  if (op->until == 0) printf("+");
  if (op->until > since) printf("-%d", op->until);
  printf(" | ");
  print_inputs(op->inputs);
  printf(" | ");
  print_gradient(op);
  printf(" |\n");
}

static const char *domain_of(const ol_op *op) {
  return op->domain && *op->domain ? op->domain : "ai.onnx";
}

static int in_reading_order(const void *left, const void *right) {
  const ol_op *a = left;
  const ol_op *b = right;
  int order = strcmp(domain_of(a), domain_of(b));
  if (order == 0) order = strcmp(a->name, b->name);
  return order ? order : a->since - b->since;
}

int main(void) {
  size_t count = 0;
  while (ol_op_at(count)) count++;
  ol_op *ops = calloc(count + 1, sizeof *ops);
  if (!ops) return EXIT_FAILURE;
  for (size_t i = 0; i < count; i++) ops[i] = *ol_op_at(i);
  qsort(ops, count, sizeof *ops, in_reading_order);

  printf(introduction, OL_NEWEST_OPSET);
  const char *domain = "";
  for (const ol_op *op = ops; op < ops + count; op++) {
    if (strcmp(domain_of(op), OL_INTERNAL) == 0) continue;
    if (strcmp(domain_of(op), domain) != 0) {
      domain = domain_of(op);
      printf("\n## %s\n\n| Operator | Versions | Types | Gradient |\n", domain);
      printf("| --- | --- | --- | --- |\n");
    }
    print_row(op);
  }
  free(ops);
  return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
