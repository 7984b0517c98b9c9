/* What a trainer has to tell its user, a sentence each. */
#ifndef OL_TRAIN_NOTES_H
#define OL_TRAIN_NOTES_H

#include "base/text.h"
#include "graph/graph.h"

typedef struct {
  ol_arena arena;
  OL_LIST(const char *) sentences;
} ol_notes;

/* Adds the text as a note, and frees the text. */
ol_status ol_note(ol_notes *notes, ol_text *text);

/* Adds each note on a line of its own, as an error's last lines. */
void ol_text_add_notes(ol_text *text, const ol_notes *notes);

/* Adds the first few names, as in "'a', 'b', 'c' and 4 more". */
void ol_text_add_names(ol_text *text, const ol_value_list *values);

/* Adds what errors call one of the model's nodes. */
void ol_text_add_node(ol_text *text, const ol_node *node);

#endif
