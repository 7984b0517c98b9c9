#include "tensors/values.h"

#include <math.h>

#include "base/console.h"
#include "base/format.h"
#include "base/results.h"
#include "base/text.h"
#include "tensors/elements.h"
#include "tensors/shape.h"

#define ELEMENTS_SHOWN 10
#define ITEMS_SHOWN 3
#define STRING_BYTES_SHOWN 80
#define MOST_ELEMENTS_PUT ((size_t)1 << 20)

/* The first in which Cast takes every type. */
#define CAST_OPSET 29

bool has_items(const orlop_tensor *value) {
  return orlop_tensor_dtype(value) == ORLOP_SEQUENCE || orlop_tensor_dtype(value) == ORLOP_MAP;
}

orlop_tensor *widened(const orlop_tensor *tensor) {
  orlop_dtype dtype = orlop_tensor_dtype(tensor);
  orlop_tensor *narrow = (orlop_tensor *)tensor; /* only read and counted */
  if (dtype < ORLOP_BFLOAT16 || dtype >= ORLOP_SEQUENCE) return orlop_tensor_retain(narrow);

  const char *input = "narrow";
  const char *output = "wide";
  orlop_builder *builder;
  check(orlop_builder_create(CAST_OPSET, &builder));
  orlop_builder_add_input(builder, input, dtype, orlop_tensor_dims(tensor), NULL,
                          orlop_tensor_rank(tensor));
  orlop_builder_add_node(builder, "Cast", NULL, &input, 1, &output, 1);
  orlop_builder_set_int(builder, "to", ORLOP_FLOAT32);
  orlop_builder_add_output(builder, output);

  orlop_model *model;
  orlop_session *session;
  orlop_tensor *wide;
  check(orlop_builder_finish(builder, &model));
  check(orlop_session_create(model, NULL, &session));
  check(orlop_session_run(session, &input, &narrow, 1, &output, &wide, 1));
  orlop_session_release(session);
  orlop_model_release(model);
  orlop_builder_release(builder);
  return wide;
}

static void print_number(orlop_dtype dtype, double value) {
  say("%.*g", is_float_type(dtype) ? 5 : 16, value);
}

static void print_statistics(orlop_dtype dtype, const void *data, size_t count) {
  double least = NAN;
  double most = NAN;
  double sum = 0;
  size_t nans = 0;
  for (size_t i = 0; i < count; i++) {
    double value = read_element(dtype, data, i);
    least = fmin(least, value);
    most = fmax(most, value);
    sum += isnan(value) ? 0 : value;
    nans += isnan(value) != 0;
  }
  if (nans < count) {
    say(", min ");
    print_number(dtype, least);
    say(", max ");
    print_number(dtype, most);
    say(", mean %.5g", sum / (double)(count - nans));
  }
  if (nans) say(", %zu NaN%s", nans, plural(nans));
}

static void print_string(const char *string, size_t size) {
  size_t shown = whole_characters(string, MIN(size, STRING_BYTES_SHOWN));
  say("\"%.*s%s\"", (int)shown, string, shown < size ? "..." : "");
}

static void print_contents(const orlop_tensor *value);

static void print_element(const orlop_tensor *value, size_t index) {
  orlop_dtype dtype = orlop_tensor_dtype(value);
  if (dtype == ORLOP_SEQUENCE) {
    print_contents(orlop_tensor_item(value, index));
  } else if (dtype == ORLOP_STRING) {
    size_t size;
    const char *string = orlop_tensor_string(value, index, &size);
    print_string(string, size);
  } else if (is_number_type(dtype)) {
    print_number(dtype, read_element(dtype, orlop_tensor_data(value), index));
  } else {
    const void *data = orlop_tensor_data(value);
    orlop_dtype part = part_type(dtype);
    say("%.5g%+.5gi", read_element(part, data, 2 * index), read_element(part, data, 2 * index + 1));
  }
}

static void print_contents(const orlop_tensor *value) {
  bool is_map = orlop_tensor_dtype(value) == ORLOP_MAP;
  orlop_tensor *elements = widened(is_map ? orlop_tensor_item(value, 1) : value);
  size_t count = orlop_tensor_count(elements);
  size_t most = has_items(elements) ? ITEMS_SHOWN : ELEMENTS_SHOWN;
  say(is_map ? "{" : "[");
  for (size_t i = 0; i < count && i < most; i++) {
    if (i) say(", ");
    if (is_map) {
      print_element(orlop_tensor_item(value, 0), i);
      say(": ");
    }
    print_element(elements, i);
  }
  say("%s%s", count > most ? ", ..." : "", is_map ? "}" : "]");
  orlop_tensor_release(elements);
}

void print_result(const char *name, const orlop_tensor *value) {
  orlop_tensor *wide = widened(value);
  orlop_dtype dtype = orlop_tensor_dtype(wide);
  size_t count = dtype == ORLOP_NONE ? 0 : orlop_tensor_count(wide);
  say_field("result", "%s: %s", name, describe_tensor(value).text);
  if (count > 1 && is_number_type(dtype)) print_statistics(dtype, orlop_tensor_data(wide), count);
  say("\n");
  if (count) {
    say_field("", "%s", "");
    print_contents(wide);
    say("\n");
  }
  orlop_tensor_release(wide);
}

static void put_dims(shape s) {
  if (s.rank == DYNAMIC) return;
  results_open_list("shape");
  for (int axis = 0; axis < s.rank; axis++) put_integer(NULL, s.dims[axis]);
  results_close();
}

static void put_elements(const orlop_tensor *value) {
  orlop_tensor *wide = widened(value);
  orlop_dtype dtype = part_type(orlop_tensor_dtype(wide));
  size_t count = orlop_tensor_count(wide) * (dtype == orlop_tensor_dtype(wide) ? 1 : 2);
  results_open_list("elements");
  for (size_t i = 0; i < count; i++) {
    if (dtype == ORLOP_STRING) {
      put_text(NULL, orlop_tensor_string(wide, i, NULL));
    } else if (dtype == ORLOP_INT64) {
      put_integer(NULL, ((const int64_t *)orlop_tensor_data(wide))[i]);
    } else if (is_float_type(dtype) || dtype == ORLOP_UINT64) {
      put_number(NULL, read_element(dtype, orlop_tensor_data(wide), i));
    } else {
      put_integer(NULL, (int64_t)read_element(dtype, orlop_tensor_data(wide), i));
    }
  }
  results_close();
  orlop_tensor_release(wide);
}

void put_result(const char *name, const orlop_tensor *value) {
  if (!results_are_wanted()) return;
  results_open_object(NULL);
  put_text("name", name);
  put_text("type", orlop_dtype_name(orlop_tensor_dtype(value)));
  if (orlop_tensor_dtype(value) < ORLOP_SEQUENCE) {
    put_dims(shape_of_tensor(value));
    if (orlop_tensor_count(value) <= MOST_ELEMENTS_PUT) put_elements(value);
  }
  results_close();
}

void put_value(const orlop_value_info *value) {
  results_open_object(NULL);
  put_text("name", orlop_value_name(value));
  put_text("type", orlop_dtype_name(orlop_value_dtype(value)));
  put_dims(shape_of_value(value));
  results_close();
}
