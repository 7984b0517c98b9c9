/* Telling the user what a file is, when it is not the model that they took it for. */
#ifndef OL_ONNX_IDENTIFY_H
#define OL_ONNX_IDENTIFY_H

#include "base/status.h"

/* What a file is by its first bytes, such as "a Git LFS pointer"; NULL if they do not tell. */
const char *ol_identify_file(ol_bytes file);

/* Exchanges `failure`, the error from reading `file` as a model, for a more helpful one if the
 * file is something else or is cut short. */
ol_status ol_explain_unreadable(ol_bytes file, ol_status failure);

#endif
