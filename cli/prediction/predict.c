#include "prediction/predict.h"

#include <stdlib.h>

#include "base/console.h"
#include "base/files.h"
#include "base/outputs.h"
#include "data/loader.h"
#include "data/table/table.h"
#include "models/adapters.h"
#include "models/batching.h"
#include "models/open.h"
#include "prediction/writer.h"

bool is_for_prediction(const char *path) {
  return is_picture(path) || is_table(path) || is_folder(path);
}

static dataset open_samples(const orlop_model *model, const options *given,
                            const string_list *paths, preparation *p) {
  if (paths->count == 1 && !is_picture(paths->items[0])) {
    return dataset_open(model, given, (data_arguments){"-i", paths}, p);
  }
  picture_list list = {0};
  for (size_t i = 0; i < paths->count; i++) {
    const char *path = paths->items[i];
    if (!is_picture(path) && !is_folder(path)) {
      fail_usage("run", "run takes one table, or any number of pictures, and '%s' is no picture",
                 path);
    }
    pictures_find(&list, path);
  }
  return dataset_of_pictures(model, given, list, p);
}

static void check_flags(const options *given) {
  if (given->values.count > 1) fail_usage("run", "predictions are of one --value");
  if (!given->output) return;
  if (!is_table(given->output))
    fail_usage("run", "predictions are a table, so -o must end in .csv or .tsv");
  check_writable(given->output);
}

static void load_batch(const void *user, uint64_t number, loaded *out) {
  const dataset *set = user;
  size_t first = (size_t)number * set->batch_size;
  out->count = MIN(set->batch_size, set->count - first);
  out->problem = dataset_gather_in_order(set, first, out->count, dataset_rows_for(set, out->count),
                                         out->batch);
}

static void write_predictions(const orlop_model *model, const options *given, const dataset *set,
                              preparation *p) {
  if (!given->values.count && orlop_model_output_count(model) == 0)
    fail("the model has no outputs");
  const char *input = orlop_value_name(orlop_model_input(model, 0));
  const char *value =
      given->values.count ? given->values.items[0] : orlop_value_name(orlop_model_output(model, 0));
  orlop_session *session = open_session(model, given);
  orlop_run_options *settings = run_options(given);
  writer w = writer_open(given, set, p);
  loader *ahead = loader_start(load_batch, set, 0, (set->count - 1) / set->batch_size + 1,
                               dataset_has_pictures(set));
  for (size_t done = 0; done < set->count;) {
    const loaded *next = loader_next(ahead);
    if (next->problem) fail("%s", next->problem);
    orlop_tensor *samples = orlop_batch_input(next->batch, input), *results;
    check(orlop_session_run_with(session, settings, &input, &samples, 1, &value, &results, 1));
    reading r = reading_of(model, value, results, dataset_rows_for(set, next->count), p);
    for (size_t row = 0; row < next->count; row++) writer_add(&w, &r, results, row, done++);
    orlop_tensor_release(results);
  }
  loader_stop(ahead);
  writer_close(&w);
  orlop_run_options_release(settings);
  orlop_session_release(session);
}

void predict(orlop_model *model, const options *given, const string_list *paths) {
  check_flags(given);
  preparation p = preparation_of(model, given);
  dataset set = open_samples(model, given, paths, &p);
  if (given->output) dataset_check_kept(&set, given->output, "-o");

  /* Standard output is for the predictions alone. One sample at a time loses only speed. */
  free(choose_batches(&model, &set, given));
  write_predictions(model, given, &set, &p);

  dataset_release(&set);
  preparation_release(&p);
  orlop_model_release(model);
}
