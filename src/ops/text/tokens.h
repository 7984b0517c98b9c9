/* Cutting each string of a tensor into tokens, which lie along a new last axis. */
#ifndef OL_OPS_TEXT_TOKENS_H
#define OL_OPS_TEXT_TOKENS_H

#include "ops/common.h"

typedef OL_LIST(ol_string) ol_string_list;

/* Never has a NULL `data`, as an empty string may. */
static inline ol_string ol_substring(ol_string string, size_t begin, size_t end) {
  return (ol_string){begin < end ? (const char *)string.data + begin : "", end - begin};
}

/* A string attribute, which is empty if it is absent. */
ol_string ol_attr_text(ol_attr_reader *reader, const char *name);

/* Sets the first output to the input's shape, with one more axis of unknown size. */
ol_status ol_infer_tokens(ol_infer *c);

/* Sets the first output. `tokens` has those of every input string in turn, `counts[i]` of the
 * i-th. The shorter rows are filled with `padding`. */
ol_status ol_pad_tokens(ol_call *c, const ol_string *tokens, const int64_t *counts,
                        ol_string padding);

#endif
