/* What exporters and quantizers leave of PyTorch's names. */
#ifndef OL_LORA_SITES_NAMES_H
#define OL_LORA_SITES_NAMES_H

#include "lora/sites/sites.h"

/* Sets the site's `names`, each from its own evidence alone, and its `obstacle` if they show one.
 * `weight` and `bias` are the values whose names count. False if memory ran out. */
bool ol_read_site_names(ol_arena *arena, ol_site *site, const ol_value *weight,
                        const ol_value *bias);

/* *scope is the module in whose `forward` the node ran, or NULL. False if memory ran out. */
bool ol_node_scope(ol_arena *arena, const ol_node *node, const char **scope);

/* Whether the node's scope is a module's whole name. TorchScript's leaves out those that were not
 * called, and numbers further calls: "linear_1". */
bool ol_scope_is_exact(const ol_node *node);

/* The length of `name` without a number such as "_1" at its end. */
size_t ol_unnumbered_length(const char *name);

/* Whether `tail` is all of `name`, or all of it after one of its dots. */
bool ol_name_ends_with(const char *name, const char *tail);

/* The length of `name` without `suffix`, or 0 if it does not end in that. */
size_t ol_stem_length(const char *name, const char *suffix);

#endif
