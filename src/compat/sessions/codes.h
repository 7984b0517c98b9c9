/* ONNX Runtime's codes for the failures of sessions. It draws its lines elsewhere than Orlop does,
 * and moves some between releases; these are those of 1.24. Each accepts NULL, and returns
 * `status`. */
#ifndef OL_COMPAT_CODES_H
#define OL_COMPAT_CODES_H

#include "compat/ort.h"

/* Of loading the file at `path`, or if that is NULL, `bytes`. */
ol_status ol_ort_code_loading(ol_status status, const char *path, ol_bytes bytes);

/* Of checking a model that has loaded. */
ol_status ol_ort_code_checking(ol_status status, const orlop_model *model);

ol_status ol_ort_code_running(ol_status status);

#endif
