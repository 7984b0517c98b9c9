#include "train/artifacts/derived.h"

#include "ops/common.h"
#include "train/selection/reach.h"

/* `reached` is `weights` with some left out. */
static ol_status blame_unreached(const ol_value_list *weights, const ol_value_list *reached,
                                 const ol_value *loss, const ol_notes *notes) {
  size_t first = 0;
  while (first < reached->count && reached->items[first] == weights->items[first]) first++;
  ol_text text = {0};
  ol_text_add(&text, "'%s' is to train, but the loss '%s' has no gradient by it",
              weights->items[first]->name, loss->name);
  ol_text_add_notes(&text, notes);
  return ol_text_to_error(&text, ORLOP_INVALID_ARGUMENT);
}

static ol_status check_reach(const ol_trainer *t, ol_selection *reached, ol_notes *notes) {
  const ol_value_list *weights = &t->selection.parameters;
  for (size_t i = 0; i < weights->count; i++) {
    if (!OL_PUSH(&reached->arena, reached->parameters, weights->items[i]))
      return ol_out_of_memory();
  }
  ol_objective loss_alone = t->objective;
  loss_alone.terms.count = loss_alone.wanted.count = 1;
  OL_TRY(ol_keep_reached(&t->engine, &loss_alone, notes, reached));
  if (reached->parameters.count == weights->count) return NULL;
  return blame_unreached(weights, &reached->parameters, loss_alone.wanted.items[0], notes);
}

ol_status ol_check_derivable(const ol_trainer *t) {
  ol_selection reached = {.statistics = t->selection.statistics};
  ol_notes notes = {0};
  ol_status status = check_reach(t, &reached, &notes);
  ol_arena_release(&notes.arena);
  ol_arena_release(&reached.arena);
  return status;
}
