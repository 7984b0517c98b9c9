/* NonMaxSuppression keeps, for each image and class, the best boxes that overlap little. */
#include <math.h>
#include <stdlib.h>

#include "ops/shape/operands.h"

enum { BOXES, SCORES, MOST_BOXES, IOU_THRESHOLD, SCORE_THRESHOLD };

typedef struct {
  float low[2], high[2], area;
} box;

typedef struct {
  float score;
  size_t index;
} candidate;

typedef struct {
  int64_t image, class_index, box_index;
} selection;

typedef struct {
  bool centred, has_threshold;
  size_t box_count, most;
  float overlap, threshold;
  candidate *candidates;
  box *kept;
  OL_LIST(selection) selected;
} suppression;

static void nms_parse(ol_attr_reader *reader, void *params) {
  *(bool *)params = ol_attr_bool(reader, "center_point_box", false);
}

static ol_status nms_types(ol_infer *c) {
  c->out[0] = (ol_type){ORLOP_INT64, 2, {OL_UNKNOWN, 3}};
  return NULL;
}

static box read_box(const float *numbers, bool centred) {
  box result;
  for (size_t i = 0; i < 2; i++) {
    float one = centred ? numbers[i] - numbers[2 + i] / 2 : numbers[i];
    float other = centred ? numbers[i] + numbers[2 + i] / 2 : numbers[2 + i];
    result.low[i] = OL_MIN(one, other);
    result.high[i] = OL_MAX(one, other);
  }
  result.area = (result.high[0] - result.low[0]) * (result.high[1] - result.low[1]);
  return result;
}

static bool overlaps(const box *a, const box *b, float limit) {
  float shared = 1;
  for (size_t i = 0; i < 2; i++) {
    float side = OL_MIN(a->high[i], b->high[i]) - OL_MAX(a->low[i], b->low[i]);
    if (side <= 0) return false;
    shared *= side;
  }
  return shared / (a->area + b->area - shared) > limit;
}

static int best_first(const void *left, const void *right) {
  const candidate *a = left;
  const candidate *b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return (a->index > b->index) - (a->index < b->index);
}

static ol_status select_boxes(suppression *s, const float *boxes, const float *scores,
                              selection place, ol_arena *arena) {
  size_t count = 0;
  for (size_t i = 0; i < s->box_count; i++) {
    bool passes = s->has_threshold ? scores[i] > s->threshold : !isnan(scores[i]);
    if (passes) s->candidates[count++] = (candidate){scores[i], i};
  }
  qsort(s->candidates, count, sizeof(candidate), best_first);
  size_t kept = 0;
  for (size_t i = 0; i < count && kept < s->most; i++) {
    box next = read_box(boxes + 4 * s->candidates[i].index, s->centred);
    size_t clear = 0;
    while (clear < kept && !overlaps(&next, &s->kept[clear], s->overlap)) clear++;
    if (clear < kept) continue;
    s->kept[kept++] = next;
    place.box_index = (int64_t)s->candidates[i].index;
    if (!OL_PUSH(arena, s->selected, place)) return ol_out_of_memory();
  }
  return NULL;
}

static ol_status read_settings(const ol_call *c, suppression *s) {
  const ol_type *boxes = &c->in[BOXES]->type;
  const ol_type *scores = &c->in[SCORES]->type;
  if (boxes->rank != 3 || scores->rank != 3 || boxes->dims[2] != 4 ||
      boxes->dims[0] != scores->dims[0] || boxes->dims[1] != scores->dims[2]) {
    return OL_BAD_INPUT("the boxes %s do not fit the scores %s", ol_describe(boxes).text,
                        ol_describe(scores).text);
  }
  double numbers[SCORE_THRESHOLD + 1] = {0};
  for (size_t i = MOST_BOXES; i <= SCORE_THRESHOLD; i++) {
    if (!c->in[i]) continue;
    OL_TRY(ol_check_single(ol_op_input(c->node->op, i)->name, &c->in[i]->type));
    numbers[i] = ol_read_number(c->in[i]->type.dtype, c->in[i]->data, 0);
  }
  s->centred = *(const bool *)c->params;
  s->box_count = (size_t)boxes->dims[1];
  s->most = (size_t)fmin(fmax(numbers[MOST_BOXES], 0), (double)s->box_count);
  s->overlap = (float)numbers[IOU_THRESHOLD];
  s->threshold = (float)numbers[SCORE_THRESHOLD];
  s->has_threshold = c->in[SCORE_THRESHOLD] != NULL;
  return s->overlap >= 0 && s->overlap <= 1 ? NULL
                                            : OL_BAD_INPUT("'iou_threshold' must lie from 0 to 1");
}

static ol_status nms_evaluate(ol_call *c) {
  suppression s = {0};
  OL_TRY(read_settings(c, &s));
  size_t classes = (size_t)c->in[SCORES]->type.dims[1];
  size_t lists = s.most ? ol_type_span(&c->in[SCORES]->type, 0, 2) : 0;
  s.candidates = OL_NEW(c->scratch, candidate, lists ? s.box_count : 0);
  s.kept = OL_NEW(c->scratch, box, lists ? s.most : 0);
  if (!s.candidates || !s.kept) return ol_out_of_memory();
  for (size_t list = 0; list < lists; list++) {
    size_t image = list / classes;
    OL_TRY(select_boxes(&s, (const float *)c->in[BOXES]->data + image * s.box_count * 4,
                        (const float *)c->in[SCORES]->data + list * s.box_count,
                        (selection){(int64_t)image, (int64_t)(list % classes)}, c->scratch));
  }
  ol_type type = {ORLOP_INT64, 2, {(int64_t)s.selected.count, 3}};
  return ol_tensor_from_data(&type, s.selected.items, &c->out[0]);
}

const ol_op ol_op_non_max_suppression = {
    .name = "NonMaxSuppression",
    .since = 10,
    .inputs =
        OL_INPUTS({"boxes", OL_F32_TYPE, OL_NO_GRADIENT}, {"scores", OL_F32_TYPE, OL_NO_GRADIENT},
                  {"max_output_boxes_per_class", OL_BIT(ORLOP_INT64), OL_OPTIONAL},
                  {"iou_threshold", OL_F32_TYPE, OL_OPTIONAL | OL_NO_GRADIENT},
                  {"score_threshold", OL_F32_TYPE, OL_OPTIONAL | OL_NO_GRADIENT}),
    .params_size = sizeof(bool),
    .parse = nms_parse,
    .types = nms_types,
    .evaluate = nms_evaluate,
};
