/* Building and editing models through the public API. */
#include <math.h>

#include "support.h"

enum { FEATURES = 4, HIDDEN = 6, CLASSES = 3, NEW_CLASSES = 5 };

static void add_features(orlop_builder *b) {
  orlop_builder_add_input(b, "x", ORLOP_FLOAT32, (const int64_t[]){-1, FEATURES},
                          NAMES("batch", NULL));
}

/* The nodes are added last to first. */
static void add_classifier(orlop_builder *b) {
  orlop_builder_add_output(b, "scores");
  orlop_builder_add_node(b, "Softmax", NULL, NAMES("logits"), NAMES("scores"));
  orlop_builder_add_node(b, "Gemm", "head", NAMES("hidden", "head.w", ""), NAMES("logits"));
  orlop_builder_set_int(b, "transB", 1);
  orlop_builder_add_node(b, "MatMul", "body", NAMES("x", "body.w"), NAMES("hidden"));
  orlop_builder_set_random_initializer(b, "body.w", DIMS(FEATURES, HIDDEN), 0.5f, 1);
  orlop_builder_set_random_initializer(b, "head.w", DIMS(CLASSES, HIDDEN), 0.5f, 1);
  add_features(b);
}

static void replace_head(orlop_builder *b) {
  orlop_builder_remove_producer(b, "logits");
  orlop_builder_set_random_initializer(b, "new.w", DIMS(HIDDEN, NEW_CLASSES), 0.5f, 2);
  orlop_builder_add_node(b, "MatMul", "new", NAMES("hidden", "new.w"), NAMES("logits"));
}

static orlop_builder *empty_builder(void) {
  orlop_builder *b;
  assert_ok(orlop_builder_create(17, &b));
  return b;
}

static orlop_builder *classifier_builder(void) {
  orlop_builder *b = empty_builder();
  add_classifier(b);
  return b;
}

static orlop_status *finish_and_release(orlop_builder *b, orlop_model **model) {
  orlop_status *status = orlop_builder_finish(b, model);
  orlop_builder_release(b);
  return status;
}

/* Exchanges the model for what reading its saved bytes gives. */
static orlop_status *reload(orlop_model **model) {
  void *bytes;
  size_t size;
  orlop_status *status = orlop_model_save_buffer(*model, &bytes, &size);
  orlop_model_release(*model);
  *model = NULL;
  if (!status) status = orlop_model_load_buffer(bytes, size, model);
  orlop_free(bytes);
  return status;
}

static orlop_tensor *initializer(const orlop_model *model, const char *name) {
  orlop_tensor *tensor;
  assert_ok(orlop_model_read_initializer(model, name, &tensor));
  return tensor;
}

static void builds_a_model_in_any_order(void **state) {
  orlop_model *model;
  assert_ok(finish_and_release(classifier_builder(), &model));
  assert_ok(reload(&model));
  assert_int_equal(orlop_model_ir_version(model), 8);
  assert_int_equal(orlop_model_node_count(model), 3);
  assert_string_equal(orlop_node_name(orlop_model_node(model, 0)), "body");
  assert_string_equal(orlop_node_name(orlop_model_node(model, 1)), "head");
  assert_string_equal(orlop_node_input(orlop_model_node(model, 1), 2), "");
  assert_null(orlop_node_input(orlop_model_node(model, 1), 3));
  assert_null(orlop_model_node(model, 3));

  const orlop_value_info *scores = orlop_model_output(model, 0);
  assert_int_equal(orlop_value_dtype(scores), ORLOP_FLOAT32);
  assert_int_equal(orlop_value_rank(scores), 2);
  assert_true(orlop_value_dim(scores, 0) == -1);
  assert_string_equal(orlop_value_dim_name(scores, 0), "batch");
  assert_int_equal(orlop_value_dim(scores, 1), CLASSES);
  orlop_model_release(model);
}

static void check_new_logits(const orlop_model *model) {
  static const float x[FEATURES] = {1, -2, 0.5f, 3};
  orlop_tensor *input, *logits;
  orlop_session *session;
  assert_ok(orlop_tensor_create(ORLOP_FLOAT32, DIMS(1, FEATURES), x, &input));
  assert_ok(orlop_session_create(model, NULL, &session));
  assert_ok(orlop_session_run(session, (const char *const[]){"x"}, &input, 1,
                              (const char *const[]){"logits"}, &logits, 1));
  assert_int_equal(orlop_tensor_count(logits), NEW_CLASSES);

  orlop_tensor *body = initializer(model, "body.w");
  orlop_tensor *head = initializer(model, "new.w");
  const float *w1 = orlop_tensor_data(body);
  const float *w2 = orlop_tensor_data(head);
  const float *actual = orlop_tensor_data(logits);
  for (size_t c = 0; c < NEW_CLASSES; c++) {
    double expected = 0;
    for (size_t h = 0; h < HIDDEN; h++) {
      for (size_t f = 0; f < FEATURES; f++) {
        expected += (double)x[f] * w1[f * HIDDEN + h] * w2[h * NEW_CLASSES + c];
      }
    }
    assert_true(fabs(actual[c] - expected) < 1e-5);
  }
  orlop_tensor_release(head);
  orlop_tensor_release(body);
  orlop_tensor_release(logits);
  orlop_tensor_release(input);
  orlop_session_release(session);
}

static void replaces_a_classifiers_head(void **state) {
  orlop_model *original, *edited;
  orlop_builder *b;
  assert_ok(finish_and_release(classifier_builder(), &original));
  assert_ok(reload(&original));
  assert_ok(orlop_builder_from_model(original, &b));
  replace_head(b);
  assert_ok(finish_and_release(b, &edited));
  assert_int_equal(orlop_value_dim(orlop_model_output(original, 0), 1), CLASSES);
  orlop_model_release(original);

  assert_ok(reload(&edited));
  assert_int_equal(orlop_value_dim(orlop_model_output(edited, 0), 1), NEW_CLASSES);
  assert_int_equal(orlop_model_initializer_count(edited), 2);
  orlop_tensor *old_head;
  assert_error(orlop_model_read_initializer(edited, "head.w", &old_head), ORLOP_INVALID_ARGUMENT,
               "'head.w'");
  check_new_logits(edited);
  orlop_model_release(edited);
}

static void goes_on_after_finishing_and_shares_weights(void **state) {
  orlop_builder *b = classifier_builder();
  orlop_model *first, *second;
  orlop_builder_set_metadata(b, "stage", "first");
  assert_ok(orlop_builder_finish(b, &first));
  orlop_builder_set_metadata(b, "stage", "second");
  orlop_builder_remove_output(b, "scores");
  orlop_builder_add_output(b, "hidden");
  orlop_builder_remove_producer(b, "logits"); /* its reader is no longer needed */
  assert_ok(finish_and_release(b, &second));

  assert_int_equal(orlop_model_node_count(first), 3);
  assert_int_equal(orlop_model_node_count(second), 1);
  assert_int_equal(orlop_model_metadata_count(second), 1);
  const char *stage;
  assert_string_equal(orlop_model_metadata(first, 0, &stage), "stage");
  assert_string_equal(stage, "first");
  assert_string_equal(orlop_model_metadata(second, 0, &stage), "stage");
  assert_string_equal(stage, "second");

  orlop_tensor *in_first = initializer(first, "body.w");
  orlop_tensor *in_second = initializer(second, "body.w");
  assert_ptr_equal(orlop_tensor_data(in_first), orlop_tensor_data(in_second));
  assert_null(orlop_tensor_mutable_data(in_first));
  orlop_model_release(first);
  orlop_model_release(second);
  orlop_tensor_release(in_first);
  orlop_tensor_release(in_second);
}

static orlop_tensor *random_weights(const char *name, uint64_t seed) {
  orlop_builder *b = empty_builder();
  orlop_model *model;
  orlop_builder_set_random_initializer(b, name, DIMS(100, 100), 0.25f, seed);
  orlop_builder_add_output(b, name);
  assert_ok(finish_and_release(b, &model));
  orlop_tensor *tensor = initializer(model, name);
  orlop_model_release(model);
  return tensor;
}

static void random_weights_are_uniform_and_repeatable(void **state) {
  orlop_tensor *drawn[] = {random_weights("a", 1), random_weights("a", 1), random_weights("a", 2),
                           random_weights("b", 1)};
  const float *values = orlop_tensor_data(drawn[0]);
  size_t size = orlop_tensor_size(drawn[0]);
  assert_memory_equal(values, orlop_tensor_data(drawn[1]), size);
  assert_memory_not_equal(values, orlop_tensor_data(drawn[2]), size);
  assert_memory_not_equal(values, orlop_tensor_data(drawn[3]), size);

  size_t quarters[4] = {0};
  for (size_t i = 0; i < orlop_tensor_count(drawn[0]); i++) {
    assert_true(values[i] >= -0.25f && values[i] < 0.25f);
    quarters[(size_t)((values[i] + 0.25) * 8)]++;
  }
  /* 2500 each, within five standard deviations. */
  for (size_t i = 0; i < OL_COUNT(quarters); i++) assert_in_range(quarters[i], 2280, 2720);
  for (size_t i = 0; i < OL_COUNT(drawn); i++) orlop_tensor_release(drawn[i]);
}

/* Makes `edits` to the classifier in the builder `b`, after which finishing must fail. */
#define assert_refused(edits, code, text)                      \
  do {                                                         \
    orlop_builder *b = classifier_builder();                   \
    orlop_model *model;                                        \
    (edits);                                                   \
    assert_error(orlop_builder_finish(b, &model), code, text); \
    assert_error(finish_and_release(b, &model), code, text);   \
    assert_null(model);                                        \
  } while (0)

static void reports_the_first_bad_call(void **state) {
  const orlop_code bad = ORLOP_INVALID_ARGUMENT;
  assert_refused((orlop_builder_remove_output(b, "first"), orlop_builder_remove_output(b, "next")),
                 bad, "orlop_builder_remove_output: 'first' is not an output");
  assert_refused(add_features(b), bad, "'x' is already an input");
  assert_refused(orlop_builder_add_input(b, "z", ORLOP_FLOAT32, (const int64_t[]){-2}, NULL, 1),
                 bad, "negative");
  assert_refused(orlop_builder_add_output(b, "scores"), bad, "already an output");
  assert_refused(orlop_builder_add_output(b, NULL), bad, "NULL");
  assert_refused(orlop_builder_remove_producer(b, "x"), bad, "no node writes 'x'");
  assert_refused(orlop_builder_add_node(b, "Softmax", NULL, NAMES("x"), NAMES("hidden")), bad,
                 "'hidden' is already written by a node");
  assert_refused(orlop_builder_add_node(b, "Softmax", NULL, NAMES(NULL), NAMES("y")), bad, "NULL");
  assert_refused(orlop_builder_add_node(b, "Sofmax", NULL, NAMES("x"), NAMES("y")),
                 ORLOP_UNSUPPORTED, "'Sofmax'");
  assert_refused(orlop_builder_set_random_initializer(b, "w", DIMS(2), NAN, 0), bad, "bound");
  assert_refused(orlop_builder_set_ints(b, "perm", NULL, 2), bad, "NULL");
  assert_refused((orlop_builder_remove_producer(b, "hidden"), orlop_builder_set_int(b, "axis", 0)),
                 bad, "no newly added node");
}

static void refuses_inconsistent_graphs(void **state) {
  const orlop_code bad = ORLOP_INVALID_MODEL;
  assert_refused(orlop_builder_remove_output(b, "scores"), bad, "no outputs");
  assert_refused(orlop_builder_add_output(b, "nowhere"), bad, "'nowhere'");
  assert_refused(orlop_builder_remove_producer(b, "hidden"), bad, "node 'head': it reads 'hidden'");
  assert_refused((orlop_builder_remove_producer(b, "hidden"),
                  orlop_builder_add_node(b, "Softmax", NULL, NAMES("logits"), NAMES("hidden"))),
                 bad, "cycle");
  assert_refused(orlop_builder_set_random_initializer(b, "head.w", DIMS(CLASSES, 99), 1, 0), bad,
                 "node 'head'");
}

static orlop_status *build_save_and_edit(void *context) {
  orlop_builder *b;
  orlop_model *model = NULL;
  orlop_status *status = orlop_builder_create(17, &b);
  if (status) return status;
  add_classifier(b);
  orlop_builder_set_metadata(b, "key", "value");
  orlop_builder_set_initializer(b, "unused", context);
  orlop_builder_add_node(b, "Constant", NULL, NULL, 0, NAMES("constant"));
  orlop_builder_set_tensor(b, "value", context);
  orlop_builder_add_output(b, "constant");
  status = finish_and_release(b, &model);
  if (!status) status = reload(&model);
  if (!status) status = orlop_builder_from_model(model, &b);
  orlop_model_release(model);
  if (status) return status;
  replace_head(b);
  status = finish_and_release(b, &model);
  orlop_model_release(model);
  return status;
}

static void survives_each_failed_allocation(void **state) {
  orlop_tensor *zeros;
  assert_ok(orlop_tensor_create(ORLOP_INT64, DIMS(3), NULL, &zeros));
  fail_each_allocation(build_save_and_edit, zeros);
  orlop_tensor_release(zeros);
}

static void frees_a_dimension(void **state) {
  orlop_builder *b;
  orlop_model *model;
  assert_ok(orlop_builder_create(17, &b));
  add_classifier(b);
  orlop_builder_free_dim(b, "x", 1, "width");
  assert_ok(orlop_builder_finish(b, &model));
  assert_int_equal(orlop_value_dim(orlop_model_input(model, 0), 1), -1);
  assert_string_equal(orlop_value_dim_name(orlop_model_input(model, 0), 1), "width");
  orlop_model_release(model);
  orlop_builder_free_dim(b, "x", 2, NULL);
  assert_error(orlop_builder_finish(b, &model), ORLOP_INVALID_ARGUMENT, "'x'");
  orlop_builder_release(b);
}

static void takes_floats_strings_and_tensors_as_attributes(void **state) {
  orlop_builder *b = empty_builder();
  orlop_tensor *three, *y;
  assert_ok(orlop_tensor_create(ORLOP_FLOAT32, NULL, 0, &(float){3}, &three));
  orlop_builder_add_node(b, "Constant", NULL, NULL, 0, NAMES("list"));
  orlop_builder_set_floats(b, "value_floats", (const float[]){-1, 2}, 2);
  orlop_builder_add_node(b, "Constant", NULL, NULL, 0, NAMES("three"));
  orlop_builder_set_tensor(b, "value", three);
  orlop_tensor_release(three);
  orlop_builder_add_node(b, "Constant", NULL, NULL, 0, NAMES("pads"));
  orlop_builder_set_ints(b, "value_ints", DIMS(1, 0));
  orlop_builder_add_node(b, "Mul", NULL, NAMES("list", "three"), NAMES("product"));
  orlop_builder_add_node(b, "Pad", NULL, NAMES("product", "pads"), NAMES("y"));
  orlop_builder_set_string(b, "mode", "edge");
  orlop_builder_add_output(b, "y");

  orlop_model *model;
  orlop_session *session;
  assert_ok(finish_and_release(b, &model));
  assert_ok(reload(&model));
  assert_ok(orlop_session_create(model, NULL, &session));
  assert_ok(orlop_session_run(session, NULL, NULL, 0, (const char *[]){"y"}, &y, 1));
  const float expected[] = {-3, -3, 6};
  assert_int_equal(orlop_tensor_size(y), sizeof expected);
  assert_memory_equal(orlop_tensor_data(y), expected, sizeof expected);
  orlop_tensor_release(y);
  orlop_session_release(session);
  orlop_model_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(builds_a_model_in_any_order),
      cmocka_unit_test(replaces_a_classifiers_head),
      cmocka_unit_test(goes_on_after_finishing_and_shares_weights),
      cmocka_unit_test(random_weights_are_uniform_and_repeatable),
      cmocka_unit_test(frees_a_dimension),
      cmocka_unit_test(takes_floats_strings_and_tensors_as_attributes),
      cmocka_unit_test(reports_the_first_bad_call),
      cmocka_unit_test(refuses_inconsistent_graphs),
      cmocka_unit_test(survives_each_failed_allocation)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
