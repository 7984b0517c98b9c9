/* Finding where a number that is not finite came from. */
#ifndef OL_TRAIN_PASS_NOT_FINITE_H
#define OL_TRAIN_PASS_NOT_FINITE_H

#include "train/pass/pass.h"

/* Runs a finished pass again while watching every value, follows the infinities and NaNs back from
 * one of its outputs, and adds to `text` where they began. Those that lead nowhere, as a masked
 * score before its softmax, are not blamed. */
void ol_text_add_origin(ol_text *text, const ol_pass *pass, size_t output);

#endif
