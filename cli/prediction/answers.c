#include "prediction/answers.h"

#include <math.h>

#include "base/console.h"
#include "base/format.h"
#include "models/probe.h"
#include "tensors/elements.h"
#include "tensors/lines.h"

reading reading_of(const orlop_model *model, const char *value, const orlop_tensor *results,
                   size_t samples, const preparation *p) {
  orlop_dtype dtype = orlop_tensor_dtype(results);
  size_t count = orlop_tensor_count(results);
  bool is_batch = samples == 1 ||
                  (orlop_tensor_rank(results) && orlop_tensor_dims(results)[0] == (int64_t)samples);
  if (!is_batch || count == 0 || !(is_number_type(dtype) || dtype == ORLOP_STRING)) {
    fail("'%s' is %s, which is no prediction for each of %zu sample%s; --value chooses another",
         value, describe_tensor(results).text, samples, plural(samples));
  }
  const char *final = final_operator(model, value);
  reading r = {p, dtype == ORLOP_STRING ? TEXTS : NUMBERS,
               is_same_text(final, "Softmax") || is_same_text(final, "Sigmoid"), count / samples};
  bool is_first_output = is_same_text(value, orlop_value_name(orlop_model_output(model, 0)));
  bool has_names = r.width == p->classes.count || (r.width == 1 && p->classes.count == 2);
  bool may_be_scores = r.width > 1 && !p->label_columns.count && orlop_tensor_rank(results) <= 2;
  bool has_classes = p->meaning != PLAIN_NUMBERS && (has_names || may_be_scores);
  if (is_float_type(dtype) && is_first_output && has_classes) r.kind = CLASSES;
  r.is_rescaled = is_first_output && r.width == p->label_scales.count;
  return r;
}

static size_t insert(guess *top, size_t count, size_t most, guess g) {
  size_t place = count;
  for (; place > 0 && top[place - 1].probability < g.probability; place--) {
    if (place < most) top[place] = top[place - 1];
  }
  if (place < most) top[place] = g;
  return MIN(count + 1, most);
}

static double chance_of_yes(const reading *r, double score) {
  return r->is_probability ? score : 1 / (1 + exp(-score));
}

size_t top_classes(const reading *r, const orlop_tensor *results, size_t sample, guess *top,
                   size_t most) {
  line scores = {results, sample * r->width, 1, r->width};
  if (line_argmax(scores) == scores.count) fail("the model's scores are NaN");
  if (r->width == 1) {
    double yes = chance_of_yes(r, line_at(scores, 0));
    return insert(top, insert(top, 0, most, (guess){0, 1 - yes}), most, (guess){1, yes});
  }
  size_t count = 0;
  for (size_t i = 0; i < scores.count; i++)
    count = insert(top, count, most, (guess){i, line_at(scores, i)});
  for (guess *g = top; !r->is_probability && g < top + count; g++) {
    g->probability = r->prepared->meaning == EACH_YES_OR_NO ? chance_of_yes(r, g->probability)
                                                            : line_probability(scores, g->index);
  }
  return count;
}

double predicted_number(const reading *r, const orlop_tensor *results, size_t sample,
                        size_t index) {
  double number = line_at(whole_line(results), sample * r->width + index);
  const scales *s = &r->prepared->label_scales;
  return r->is_rescaled ? number * s->deviations[index] + s->means[index] : number;
}
