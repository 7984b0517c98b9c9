#include "api/arguments.h"
#include "base/memory.h"
#include "kernels/kernels.h"

const char *orlop_version(void) {
  return ORLOP_VERSION;
}

orlop_status *orlop_isa(const char **name) {
  OL_REQUIRE_RESULT(name);
  const ol_kernels *kernels;
  OL_TRY(ol_choose_kernels(&kernels));
  *name = kernels->name;
  return NULL;
}

orlop_code orlop_status_code(const orlop_status *status) {
  return status ? status->code : ORLOP_OK;
}

const char *orlop_status_message(const orlop_status *status) {
  return status ? status->message : "";
}

void orlop_status_free(orlop_status *status) {
  ol_status_free(status);
}

void orlop_free(void *bytes) {
  ol_free(bytes);
}
