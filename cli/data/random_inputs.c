#include "data/random_inputs.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/random.h"
#include "tensors/elements.h"

/* 0 and 1 are valid as token ids, as masks and as booleans. */
#define INTEGER_INPUT_LIMIT 2

orlop_tensor *random_tensor(const shape *s, size_t limit, uint64_t *state) {
  orlop_tensor *tensor = tensor_of_shape(s);
  if (!is_number_type(s->dtype)) return tensor;
  void *data = orlop_tensor_mutable_data(tensor);
  bool is_float = is_float_type(s->dtype);
  for (size_t i = 0, count = orlop_tensor_count(tensor); i < count; i++) {
    double value = is_float ? random_fraction(state) : (double)random_below(state, limit);
    write_element(s->dtype, data, i, value);
  }
  return tensor;
}

shape parse_shape(const options *given, const char *text, const orlop_value_info *input) {
  shape parsed = parse_dims(given, "--shape", text, "1x3x224x224");
  parsed.dtype = orlop_value_dtype(input);
  return parsed;
}

/* The size of the dimension called `name` in the inputs that exist so far, or DYNAMIC. */
static int64_t named_size(const feed *inputs, const orlop_model *model, const char *name) {
  for (size_t i = 0; name && i < inputs->count; i++) {
    const orlop_value_info *input = orlop_model_input(model, i);
    if (!inputs->tensors[i] || orlop_tensor_dtype(inputs->tensors[i]) == ORLOP_NONE) continue;
    for (size_t axis = 0; axis < orlop_tensor_rank(inputs->tensors[i]); axis++) {
      const char *other = orlop_value_dim_name(input, axis);
      if (other && strcmp(other, name) == 0) return orlop_tensor_dims(inputs->tensors[i])[axis];
    }
  }
  return DYNAMIC;
}

/* Sets *is_guessed if it takes a size for 1 that nothing tells. */
static shape default_shape(const feed *inputs, const orlop_model *model, const options *given,
                           const orlop_value_info *input, bool *is_guessed) {
  shape s = shape_of_value(input);
  if (s.rank == DYNAMIC) {
    fail("the model gives no shape for its input '%s'; use --shape", orlop_value_name(input));
  }
  for (int axis = 0; axis < s.rank; axis++) {
    int64_t *dim = &s.dims[axis];
    if (*dim == DYNAMIC)
      *dim = named_size(inputs, model, orlop_value_dim_name(input, (size_t)axis));
    if (*dim == DYNAMIC && axis == 0 && given->batch_size) *dim = given->batch_size;
    if (*dim != DYNAMIC) continue;
    *dim = 1;
    *is_guessed = true;
  }
  return s;
}

static orlop_tensor *random_input(const orlop_value_info *input, shape s, uint64_t *state) {
  shape wanted = shape_of_value(input);
  if (wanted.dtype == ORLOP_STRING || wanted.dtype >= ORLOP_SEQUENCE) {
    fail("the input '%s' is %s, which cannot be made up; give it with -i", orlop_value_name(input),
         describe_value(input).text);
  }
  if (!shape_matches(&s, &wanted)) {
    fail("--shape gives %s, but the model's input '%s' is %s", describe(s).text,
         orlop_value_name(input), describe_value(input).text);
  }
  orlop_tensor *tensor = random_tensor(&s, INTEGER_INPUT_LIMIT, state);
  say_field("input", "%s = random %s\n", orlop_value_name(input), describe(s).text);
  return tensor;
}

void add_random_inputs(feed *inputs, const orlop_model *model, const options *given,
                       uint64_t *state) {
  const char **shapes = assign_to_inputs(model, &given->shapes, "--shape", false);
  for (size_t i = 0; i < inputs->count; i++) {
    if (!shapes[i]) continue;
    if (orlop_tensor_dtype(inputs->tensors[i]) == ORLOP_NONE) {
      orlop_tensor_release(inputs->tensors[i]);
      inputs->tensors[i] = NULL;
    }
    if (inputs->tensors[i])
      fail_usage(given->command, "'%s' has both -i and --shape", inputs->names[i]);
    const orlop_value_info *input = orlop_model_input(model, i);
    inputs->tensors[i] = random_input(input, parse_shape(given, shapes[i], input), state);
  }
  free((void *)shapes);

  for (size_t i = 0; i < inputs->count; i++) {
    if (inputs->tensors[i]) continue;
    const orlop_value_info *input = orlop_model_input(model, i);
    bool is_guessed = false;
    shape s = default_shape(inputs, model, given, input, &is_guessed);
    inputs->tensors[i] = random_input(input, s, state);
    if (!is_guessed) continue;
    say_field("note", "The open sizes of '%s' are taken as 1; --shape %s=DIMS sets them.\n",
              inputs->names[i], inputs->names[i]);
  }
}
