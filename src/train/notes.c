#include "train/notes.h"

ol_status ol_note(ol_notes *notes, ol_text *text) {
  const char *copy = text->failed ? NULL : ol_arena_string(&notes->arena, text->chars);
  ol_text_release(text);
  return copy && OL_PUSH(&notes->arena, notes->sentences, copy) ? NULL : ol_out_of_memory();
}

void ol_text_add_notes(ol_text *text, const ol_notes *notes) {
  for (size_t i = 0; i < notes->sentences.count; i++)
    ol_text_add(text, "\n  %s", notes->sentences.items[i]);
}

void ol_text_add_names(ol_text *text, const ol_value_list *values) {
  const size_t most_listed = 3;
  size_t listed = OL_MIN(values->count, most_listed);
  for (size_t i = 0; i < listed; i++) {
    const char *separator = i + 1 == values->count ? " and " : ", ";
    ol_text_add(text, "%s'%s'", i ? separator : "", values->items[i]->name);
  }
  if (listed < values->count) ol_text_add(text, " and %zu more", values->count - listed);
}

void ol_text_add_node(ol_text *text, const ol_node *node) {
  if (*node->name) {
    ol_text_add(text, "%s node '%s'", node->op_type, node->name);
  } else {
    ol_text_add(text, "%s node that writes '%s'", node->op_type,
                node->output_count && node->out[0] ? node->out[0]->name : "");
  }
}
