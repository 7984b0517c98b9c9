#define OL_DEFINING_ORT_STATUS
#include "compat/ort.h"

/* A status holds the code plus one, since a client may make one with ORT_OK. */
ol_status ol_ort_report_as(OrtErrorCode code, ol_status status) {
  if (status && !status->foreign_code && status->code != ORLOP_OUT_OF_MEMORY)
    status->foreign_code = (int)((unsigned)code + 1);
  return status;
}

static orlop_code nearest_own_code(OrtErrorCode code) {
  switch (code) {
    case ORT_INVALID_ARGUMENT:
      return ORLOP_INVALID_ARGUMENT;
    case ORT_NO_SUCHFILE:
      return ORLOP_IO_ERROR;
    case ORT_INVALID_PROTOBUF:
    case ORT_INVALID_GRAPH:
      return ORLOP_INVALID_MODEL;
    case ORT_NOT_IMPLEMENTED:
      return ORLOP_UNSUPPORTED;
    default:
      return ORLOP_PLUGIN_ERROR; /* only a plug-in's errors reach Orlop's own API from here */
  }
}

ol_status ol_ort_error(OrtErrorCode code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  ol_status status = ol_verror(nearest_own_code(code), format, arguments);
  va_end(arguments);
  return ol_ort_report_as(code, status);
}

OrtErrorCode ol_ort_code(const orlop_status *status) {
  if (status && status->foreign_code) return (OrtErrorCode)((unsigned)status->foreign_code - 1);
  switch (orlop_status_code(status)) {
    case ORLOP_OK:
      return ORT_OK;
    case ORLOP_INVALID_ARGUMENT:
      return ORT_INVALID_ARGUMENT;
    case ORLOP_INVALID_MODEL:
      return ORT_INVALID_GRAPH;
    case ORLOP_UNSUPPORTED:
      return ORT_NOT_IMPLEMENTED;
    default:
      return ORT_FAIL;
  }
}

static ol_status CreateStatus(OrtErrorCode code, const char *message) {
  return ol_ort_error(code, "%s", message ? message : "");
}

const ol_ort_entry ol_ort_status_slots[] = {
    OL_SLOT(CreateStatus),
    OL_SLOT_WITH(GetErrorCode, ol_ort_code),
    OL_SLOT_WITH(GetErrorMessage, orlop_status_message),
    OL_SLOT_WITH(ReleaseStatus, orlop_status_free),
    {0},
};
