/* Adding low-rank branches to a copy of a model. They are standard operators of the model's own
 * opset, so the copy can be run, trained and saved like any other. */
#ifndef OL_LORA_ATTACH_H
#define OL_LORA_ATTACH_H

#include "graph/draft.h"
#include "lora/sites/sites.h"

/* The site's `y` keeps its name and id, and becomes what it was plus scale * up(down(x)). */
typedef struct {
  const ol_site *site;

  /* The names of float32 values of the main graph, shaped as in an adapter's entry. One that the
   * model lacks is made: an initializer if its tensor is given, and otherwise an input. */
  const char *down_name, *up_name, *scale_name;
  ol_tensor *down, *up, *scale;

  float dropout; /* the share of `x` that training drops before `down`; not for an embedding */
} ol_branch;

/* Gives the branch names that start with `stem` and that the draft lacks. False if memory ran out.
 */
bool ol_name_branch(ol_draft *draft, const char *stem, ol_branch *branch);

/* Edits a draft of the sites' model. A site may have several branches. */
ol_status ol_attach_to_draft(ol_draft *draft, const ol_branch *branches, size_t count);

#endif
