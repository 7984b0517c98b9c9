#include "support/checks.h"

#include <stdio.h>
#include <stdlib.h>

void fuzz_fail(const char *file, int line, const char *what) {
  fprintf(stderr, "%s:%d: check failed: %s\n", file, line, what);
  abort();
}

void fuzz_expect_success(const char *file, int line, orlop_status *status) {
  if (status) fuzz_fail(file, line, orlop_status_message(status));
}

bool fuzz_succeeded(orlop_status *status) {
  if (!status) return true;
  FUZZ_CHECK(orlop_status_message(status)[0]);
  orlop_status_free(status);
  return false;
}
