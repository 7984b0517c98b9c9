/* ONNX Runtime's checkpoints, read and written. */
#include <sys/stat.h>

#include "onnx/write_tensor.h"
#include "ort_checkpoint_support.h"

static float first_float(const ol_tensor_set *set, const char *name) {
  float value;
  memcpy(&value, ol_tensor_set_find(set, name)->data, sizeof value);
  return value;
}

static void test_a_file_gives_what_its_writer_held(void **state) {
  ol_ort_checkpoint c = load(SAMPLE("adamw"));
  assert_true(c.has_optimizer && !c.is_nominal && !c.has_external_data);
  assert_int_equal(c.step, 2);
  assert_true(c.initial_rate == 1e-3f);
  assert_int_equal(c.trainable.tensors.count, 2);
  assert_string_equal(ol_describe(&ol_tensor_set_find(&c.trainable, "w")->type).text,
                      "float32[3,2]");
  assert_true(first_float(&c.frozen, "s") == 2);

  /* The two steps began at 0.5, with a rate of 0.01 and gradients of 66 and 65.72. */
  assert_float_equal(first_float(&c.trainable, "b"), 0.48f, 1e-5f);
  assert_float_equal(first_float(&c.moments[0], "b"), 0.09f * 66 + 0.1f * 65.72f, 1e-3f);
  assert_float_equal(first_float(&c.moments[1], "b"),
                     0.000999f * 66 * 66 + 0.001f * 65.72f * 65.72f, 1e-3f);

  assert_int_equal(*(int64_t *)ol_tensor_set_find(&c.properties, "epoch")->data, 7);
  assert_int_equal(*(int64_t *)ol_tensor_set_find(&c.properties, "zero")->data, 0);
  assert_true(first_float(&c.properties, "best") == 0.25f);
  const ol_string *note = ol_tensor_set_find(&c.properties, "note")->data;
  assert_int_equal(note->size, 6);
  assert_memory_equal(note->data, "h\xc3\xa9llo", 6);
  assert_int_equal(((ol_string *)ol_tensor_set_find(&c.properties, "blank")->data)->size, 0);

  ol_ort_checkpoint external = load(SAMPLE("external"));
  assert_true(external.has_external_data);
  assert_same(&c, external);
  ol_ort_checkpoint_clear(&c);
}

static void test_sgd_has_one_moment_and_a_nominal_file_no_elements(void **state) {
  ol_ort_checkpoint c = load(SAMPLE("sgd"));
  assert_int_equal(c.moments[0].tensors.count, 2);
  assert_int_equal(c.moments[1].tensors.count, 0);
  ol_ort_checkpoint_clear(&c);

  c = load(SAMPLE("nominal"));
  assert_true(c.is_nominal && !c.has_optimizer);
  const ol_tensor *w = ol_tensor_set_find(&c.trainable, "w");
  assert_true(w->type.dtype == ORLOP_FLOAT32 && w->type.rank == 0 && !w->data);
  ol_ort_checkpoint_clear(&c);
}

static void test_what_is_written_reads_back(void **state) {
  const char *const samples[] = {SAMPLE("adamw"), SAMPLE("sgd"), SAMPLE("nominal"),
                                 SAMPLE("external"), NULL};
  for (size_t i = 0; i < OL_COUNT(samples); i++) {
    ol_ort_checkpoint c = samples[i] ? load(samples[i]) : (ol_ort_checkpoint){0};
    assert_ok(ol_ort_checkpoint_save(&c, "saved"));

    /* Saving over the files that it is mapped from does no harm. */
    ol_ort_checkpoint again = load("saved");
    assert_int_equal(again.has_external_data, c.has_external_data);
    assert_ok(ol_ort_checkpoint_save(&again, "saved"));
    assert_same(&c, again);
    assert_same(&c, load("saved"));
    assert_int_equal(unlink("saved"), 0);
    assert_int_equal(unlink("saved.data") == 0, c.has_external_data);

    void *bytes;
    size_t size;
    ol_ort_checkpoint from_buffer = {0};
    assert_ok(ol_ort_checkpoint_write(&c, &bytes, &size));
    assert_ok(read_bytes(bytes, size, &from_buffer));
    assert_same(&c, from_buffer);
    ol_free(bytes);
    ol_ort_checkpoint_clear(&c);
  }
}

static void test_names_are_sorted(void **state) {
  ol_ort_checkpoint c = load(SAMPLE("nominal"));
  assert_string_equal(c.trainable.tensors.items[0].name, "w");
  assert_ok(ol_ort_checkpoint_save(&c, "saved"));
  ol_ort_checkpoint_clear(&c);
  c = load("saved");
  assert_string_equal(c.trainable.tensors.items[0].name, "b");
  ol_ort_checkpoint_clear(&c);
  unlink("saved");
}

static void test_what_the_format_cannot_hold_is_refused(void **state) {
  ol_ort_checkpoint c = {0};
  ol_tensor *huge; /* only measured, so it needs no elements */
  void *bytes;
  size_t size;
  assert_ok(ol_tensor_view(&(ol_type){ORLOP_FLOAT32, 1, {INT64_C(1) << 29}}, NULL, NULL, &huge));
  assert_ok(ol_tensor_set_add(&c.trainable, "w", huge));
  assert_error(ol_ort_checkpoint_write(&c, &bytes, &size), ORLOP_UNSUPPORTED, "ends at 2 GB");
  c.has_optimizer = true;
  assert_ok(ol_tensor_set_add(&c.moments[0], "w", huge));
  assert_error(ol_ort_checkpoint_save(&c, "saved"), ORLOP_UNSUPPORTED, "the optimizer's state");
  assert_ok(ol_tensor_set_add(&c.properties, "p", huge));
  assert_error(ol_ort_checkpoint_save(&c, "saved"), ORLOP_UNSUPPORTED, "the property 'p'");
  assert_true(access("saved", F_OK) != 0 && access("saved.data", F_OK) != 0);
  ol_tensor_release(huge);
  ol_ort_checkpoint_clear(&c);
  assert_error(ol_ort_checkpoint_save(&c, "no/folder"), ORLOP_IO_ERROR, "no/folder");
}

/* ---- Folders ---- */

static const char *const folder_files[] = {"paramtrain_tensors.pbseq",
                                           "paramfrozen_tensors.pbseq",
                                           "optim_group0_momentum0_tensors.pbseq",
                                           "optim_group0_momentum1_tensors.pbseq",
                                           "custom_properties.pbseq",
                                           "optim_group0_properties.pbseq"};

/* Each count and length here fits in one byte. */
static void write_sequence(const char *path, const ol_tensor_set *set) {
  const uint32_t any_field = 1;
  ol_sink file = {0};
  ol_sink_open_file(&file, path);
  ol_sink_write(&file, &(uint8_t){(uint8_t)set->tensors.count}, 1);
  for (size_t i = 0; i < set->tensors.count; i++) {
    ol_named_tensor entry = set->tensors.items[i];
    ol_onnx_writer w = {.placement = &(ol_placement){0}};
    ol_sink field = {0};
    while (ol_encoder_next_pass(&w.e, &field))
      ol_put_tensor(&w, any_field, entry.tensor, entry.name, (ol_bytes){0});
    void *bytes;
    size_t size;
    assert_ok(ol_sink_finish_memory(&field, &bytes, &size));
    ol_sink_write(&file, (char *)bytes + 1, size - 1); /* without the tag */
    ol_free(bytes);
  }
  assert_ok(ol_sink_finish_file(&file));
}

static void write_folder(const ol_ort_checkpoint *c) {
  ol_ort_checkpoint group = {0};
  assert_ok(ol_add_ort_property(&group, "builtin.step", ORLOP_INT64, &c->step));
  assert_ok(ol_add_ort_property(&group, "builtin.initial_learning_rate", ORLOP_FLOAT32,
                                &c->initial_rate));
  const ol_tensor_set *sets[] = {&c->trainable,  &c->frozen,     &c->moments[0],
                                 &c->moments[1], &c->properties, &group.properties};
  for (size_t i = 0; i < OL_COUNT(sets); i++) write_sequence(folder_files[i], sets[i]);
  ol_ort_checkpoint_clear(&group);
}

static void remove_folder_files(void) {
  for (size_t i = 0; i < OL_COUNT(folder_files); i++) unlink(folder_files[i]);
}

static void test_a_folder_holds_the_same(void **state) {
  ol_ort_checkpoint c = load(SAMPLE("adamw"));
  ol_ort_checkpoint other = {0};
  assert_error(ol_ort_checkpoint_load(".", &other), ORLOP_INVALID_DATA,
               "none of a checkpoint's files");
  write_folder(&c);
  assert_same(&c, load("."));
  write_sequence(folder_files[4], &c.frozen);
  assert_error(ol_ort_checkpoint_load(".", &other), ORLOP_INVALID_DATA,
               "the property 's' is float32[2]");
  write_folder(&c);
  write_sequence(folder_files[1], &c.trainable);
  assert_error(ol_ort_checkpoint_load(".", &other), ORLOP_INVALID_DATA,
               "both trainable and frozen");
  write_folder(&c);
  write_sequence(folder_files[1], &c.properties);
  assert_error(ol_ort_checkpoint_load(".", &other), ORLOP_INVALID_DATA, "holds strings");
  write_folder(&c);
  unlink(folder_files[2]);
  assert_error(ol_ort_checkpoint_load(".", &other), ORLOP_INVALID_DATA, "but no first");
  write_folder(&c);
  unlink(folder_files[0]);
  assert_error(ol_ort_checkpoint_load(".", &other), ORLOP_INVALID_DATA, "which is no parameter");
  remove_folder_files();
  ol_ort_checkpoint_clear(&c);
}

static void test_each_cut_in_a_folder_is_noticed(void **state) {
  ol_ort_checkpoint c = load(SAMPLE("adamw"));
  write_sequence(folder_files[0], &c.trainable);
  ol_ort_checkpoint_clear(&c);
  struct stat info;
  assert_int_equal(stat(folder_files[0], &info), 0);
  for (off_t size = info.st_size; size-- > 0;) {
    assert_int_equal(truncate(folder_files[0], size), 0);
    assert_error(ol_ort_checkpoint_load(".", &c), ORLOP_INVALID_DATA, "pbseq: it is cut short");
  }
  remove_folder_files();
}

/* ---- Running out of memory ---- */

static orlop_status *load_and_save(void *path) {
  ol_ort_checkpoint c = {0};
  void *bytes = NULL;
  size_t size;
  ol_status status = ol_ort_checkpoint_load(path, &c);
  if (!status) status = ol_ort_checkpoint_write(&c, &bytes, &size);
  if (!status) status = ol_ort_checkpoint_save(&c, "saved");
  assert_int_equal(unlink("saved") == 0, !status);
  assert_int_equal(unlink("saved.data") == 0, !status && c.has_external_data);
  ol_free(bytes);
  ol_ort_checkpoint_clear(&c);
  return status;
}

static void test_running_out_of_memory(void **state) {
  fail_each_allocation(load_and_save, SAMPLE("external"));
  fail_each_allocation(load_and_save, SAMPLE("nominal"));
  ol_ort_checkpoint c = load(SAMPLE("adamw"));
  write_folder(&c);
  fail_each_allocation(load_and_save, ".");
  remove_folder_files();
  ol_ort_checkpoint_clear(&c);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_file_gives_what_its_writer_held),
      cmocka_unit_test(test_sgd_has_one_moment_and_a_nominal_file_no_elements),
      cmocka_unit_test(test_what_is_written_reads_back),
      cmocka_unit_test(test_names_are_sorted),
      cmocka_unit_test(test_what_the_format_cannot_hold_is_refused),
      cmocka_unit_test(test_a_folder_holds_the_same),
      cmocka_unit_test(test_each_cut_in_a_folder_is_noticed),
      cmocka_unit_test(test_running_out_of_memory),
  };
  return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
