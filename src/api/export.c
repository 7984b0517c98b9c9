/* A trainer's model with its current weights. */
#include "api/arguments.h"
#include "onnx/save.h"
#include "train/artifacts/artifacts.h"

orlop_status *orlop_trainer_export(const orlop_trainer *trainer, const char *const *output_names,
                                   size_t output_count, orlop_model **model) {
  OL_REQUIRE_RESULT(model);
  OL_REQUIRE(trainer);
  OL_REQUIRE_EACH(output_names, output_count);
  return ol_trainer_export(trainer, output_names, output_count, /*shares=*/false, model);
}

orlop_status *orlop_trainer_export_file(const orlop_trainer *trainer,
                                        const char *const *output_names, size_t output_count,
                                        const orlop_save_options *options, const char *path) {
  OL_REQUIRE(trainer);
  OL_REQUIRE_EACH(output_names, output_count);
  OL_REQUIRE(path);
  const orlop_save_options like_its_checkpoint = {.external_above = 0, .smallest_external = 64};
  if (!options && trainer->artifacts && trainer->artifacts->state->content.has_external_data)
    options = &like_its_checkpoint;
  ol_model *model;
  OL_TRY(ol_trainer_export(trainer, output_names, output_count, /*shares=*/true, &model));
  ol_status status = ol_onnx_save(model, options, path);
  ol_model_release(model);
  return status;
}

orlop_status *orlop_trainer_export_stream(const orlop_trainer *trainer,
                                          const char *const *output_names, size_t output_count,
                                          const orlop_save_options *options, orlop_write_fn *write,
                                          void *user) {
  OL_REQUIRE(trainer);
  OL_REQUIRE_EACH(output_names, output_count);
  OL_REQUIRE(write);
  ol_model *model;
  OL_TRY(ol_trainer_export(trainer, output_names, output_count, /*shares=*/true, &model));
  ol_status status = ol_onnx_save_stream(model, options, write, user);
  ol_model_release(model);
  return status;
}
