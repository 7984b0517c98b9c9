/* Giving a node the attributes that its operator asks for, with hostile values. */
#ifndef FUZZ_GRAPH_ATTRIBUTES_H
#define FUZZ_GRAPH_ATTRIBUTES_H

#include "editor.h"

/* Adds those that are required, and a few others. `rank` is that of the first input. */
void add_attributes(editor *e, ol_node *node, int rank);

/* Changes, adds or removes one. Returns false if the node has none and asks for none. */
bool mutate_attribute(editor *e, ol_node *node);

/* Sets some of the node's integers to one number, as a huge kernel needs huge pads. */
void spread_over_attributes(editor *e, ol_node *node, int64_t number);

#endif
