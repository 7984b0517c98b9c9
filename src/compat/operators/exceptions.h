/* Calling code that may throw. ONNX Runtime's C++ wrappers report errors by exceptions, and count
 * on their caller to catch them. */
#ifndef OL_COMPAT_EXCEPTIONS_H
#define OL_COMPAT_EXCEPTIONS_H

#include "compat/ort.h"

typedef ol_status ol_ort_guarded_fn(void *context);

/* Returns what `function` returns, or if a C++ exception leaves it, an error with the code
 * `if_thrown`. So `function` must own nothing that `context` does not lead to. This needs the
 * Itanium C++ ABI on x86-64 or AArch64; elsewhere an exception ends the process. */
ol_status ol_ort_guard(ol_ort_guarded_fn *function, void *context, OrtErrorCode if_thrown);

#endif
