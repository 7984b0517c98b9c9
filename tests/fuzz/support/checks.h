/* Assertions for fuzz targets. They hold in every build, and abort, which a fuzzer notices. */
#ifndef FUZZ_SUPPORT_CHECKS_H
#define FUZZ_SUPPORT_CHECKS_H

#include <stdbool.h>

#include "orlop.h"

#define FUZZ_CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* For a call that must succeed. */
#define FUZZ_OK(call) fuzz_expect_success(__FILE__, __LINE__, call)

/* For a call that may refuse its input. Frees the status, which must say why. */
bool fuzz_succeeded(orlop_status *status);

_Noreturn void fuzz_fail(const char *file, int line, const char *what);
void fuzz_expect_success(const char *file, int line, orlop_status *status);

#endif
