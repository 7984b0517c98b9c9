#include "data/preparation.h"

#include <stdlib.h>

#include "base/console.h"
#include "base/memory.h"
#include "data/classes.h"

static const char *const meanings[] = {"", "classes", "yes_or_no", "numbers"};

scales scales_create(size_t count) {
  scales s = {count, allocate(count, sizeof(double)), allocate(count, sizeof(double))};
  for (size_t i = 0; i < count; i++) s.deviations[i] = 1;
  return s;
}

void scales_release(scales *s) {
  free(s->means);
  free(s->deviations);
  *s = (scales){0};
}

const char *metadata_entry(const orlop_model *model, const char *key) {
  for (size_t i = 0; i < orlop_model_metadata_count(model); i++) {
    const char *value;
    if (is_same_text(orlop_model_metadata(model, i, &value), key)) return value;
  }
  return NULL;
}

static void forget_outputs(preparation *p) {
  string_list_free(&p->classes);
  string_list_free(&p->label_columns);
  scales_release(&p->label_scales);
}

preparation preparation_of(const orlop_model *model, const options *given) {
  preparation p = {0};
  preparation_read(&p, metadata_entry(model, CLASSES_KEY),
                   metadata_entry(model, PREPROCESSING_KEY));
  for (size_t i = 0; i < COUNT(meanings); i++) {
    if (is_same_text(metadata_entry(model, MEANING_KEY), meanings[i]))
      p.meaning = (output_meaning)i;
  }
  if (given->new_head) forget_outputs(&p);
  if (given->classes) {
    string_list_free(&p.classes);
    p.classes = classes_as_given(given);
  }
  if (given->no_scale) {
    p.keeps_numbers = true;
    scales_release(&p.input_scales);
    scales_release(&p.label_scales);
  }
  return p;
}

void preparation_release(preparation *p) {
  forget_outputs(p);
  string_list_free(&p->columns);
  scales_release(&p->input_scales);
}

orlop_model *with_preparation(orlop_model *model, const preparation *p) {
  char *classes, *preprocessing;
  preparation_write(p, &classes, &preprocessing);
  bool forgets_classes = !classes && metadata_entry(model, CLASSES_KEY);
  bool tells_meaning = p->meaning > SCORES_OF_CLASSES || metadata_entry(model, MEANING_KEY);
  if (!classes && !preprocessing && !forgets_classes && !tells_meaning) return model;

  orlop_builder *builder;
  check(orlop_builder_from_model(model, &builder));
  orlop_model_release(model);
  if (classes || forgets_classes) {
    orlop_builder_set_metadata(builder, CLASSES_KEY, classes ? classes : "[]");
  }
  if (preprocessing) orlop_builder_set_metadata(builder, PREPROCESSING_KEY, preprocessing);
  if (tells_meaning) orlop_builder_set_metadata(builder, MEANING_KEY, meanings[p->meaning]);
  check(orlop_builder_finish(builder, &model));
  orlop_builder_release(builder);
  free(classes);
  free(preprocessing);
  return model;
}
