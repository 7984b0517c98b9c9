/* The models of tests/data/families, each of which maps rows of "x" to "y". */
#ifndef OL_TESTS_FAMILIES_H
#define OL_TESTS_FAMILIES_H

#include "training.h"

#define FAMILY(name) OL_TEST_DATA "/families/" name ".onnx"

enum { FAMILY_WIDTH = 8 };

static const char *const families[] = {
    FAMILY("convolution"), FAMILY("normalization"), FAMILY("attention"), FAMILY("recurrent"),
    FAMILY("control"),     FAMILY("quantized"),     FAMILY("trees"),
#if !defined(OL_MINIMAL) && !defined(OL_WITHOUT_UNICODE)
    FAMILY("sequences"),
#endif
};

static inline orlop_model *model_at(const char *file) {
  orlop_model *model;
  assert_ok(orlop_model_load(file, &model));
  return model;
}

static inline orlop_session_options *with_threads(int threads) {
  orlop_session_options *options;
  assert_ok(orlop_session_options_create(&options));
  assert_ok(orlop_session_options_set_threads(options, threads));
  return options;
}

#endif
