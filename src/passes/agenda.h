/* What is left to import of a graph that runs in stages. One agenda serves a run's stages in turn,
 * so that each costs time for its own nodes, and not for the whole graph. */
#ifndef OL_PASSES_AGENDA_H
#define OL_PASSES_AGENDA_H

#include "passes/import.h"

typedef struct {
  size_t readers;  /* among the pending nodes and the wanted values */
  size_t given_at; /* its place among the values that the stage is given, plus 1; or 0 */
  bool is_fixed;   /* any stage can have it as a constant */
} ol_agenda_value;

/* A zeroed one is closed. */
typedef struct {
  ol_arena memory;
  const ol_model *model;
  const ol_graph *graph;
  ol_values wanted;
  ol_waiting pending; /* from `first_pending` on */
  size_t first_pending;
  bool has_begun;
  OL_LIST(const ol_value *)
  present; /* the values that the current stage has mapped, the given first */
  ol_waiting to_remake;

  /* By the ids of the graph's values. */
  ol_value **mapped; /* as for ol_import */
  ol_agenda_value *values;
} ol_agenda;

/* Forgets the last stage's working graph, and opens the agenda if it is closed. */
void ol_agenda_begin_stage(ol_agenda *a, ol_builder *b, const ol_model *model,
                           const ol_graph *graph, ol_values wanted);

/* For each value that the stage is given, once it is mapped. */
void ol_agenda_note_given(ol_agenda *a, ol_builder *b, const ol_value *value, bool is_constant);

/* SIZE_MAX for a value that the stage was not given. */
size_t ol_agenda_place_given(const ol_agenda *a, const ol_value *value);

/* Emits pending nodes whose inputs' types are known. Returns whether none is left, in which case
 * all the wanted values are mapped. */
bool ol_agenda_import(ol_agenda *a, ol_builder *b);

/* Whether a later stage must be given a value that is present. Giving it fixed ones would turn
 * weights into inputs, which cannot be packed ahead. */
bool ol_agenda_awaits(const ol_agenda *a, const ol_value *value);

void ol_agenda_close(ol_agenda *a);

#endif
