#define OL_DEFINING_ORT_STATUS
#include "compat/ort.h"

/* A status holds the code plus one, since a client may make one with ORT_OK. */
ol_status ol_ort_report_as(OrtErrorCode code, ol_status status) {
  if (status && !status->foreign_code && status->code != ORLOP_OUT_OF_MEMORY)
    status->foreign_code = (int)((unsigned)code + 1);
  return status;
}

ol_status ol_ort_thrown(ol_status status) {
  if (status && status->foreign_code) status->foreign_code = 0;
  return ol_ort_report_as(ORT_RUNTIME_EXCEPTION, status);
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

/* How kernels report operands that do not fit. The others throw an exception. */
static const struct {
  const char *op_type;
  OrtErrorCode code;
} kernel_codes[] = {
    {"Concat", ORT_FAIL},
    {"Conv", ORT_FAIL},
    {"Expand", ORT_INVALID_ARGUMENT},
    {"Gather", ORT_INVALID_ARGUMENT},
    {"GatherND", ORT_INVALID_ARGUMENT},
    {"Gemm", ORT_INVALID_ARGUMENT},
    {"MatMul", ORT_FAIL},
    {"ScatterElements", ORT_INVALID_ARGUMENT},
    {"ScatterND", ORT_INVALID_ARGUMENT},
};

static OrtErrorCode code_for_kernel(const char *op_type) {
  for (size_t i = 0; i < OL_COUNT(kernel_codes); i++) {
    if (strcmp(op_type, kernel_codes[i].op_type) == 0) return kernel_codes[i].code;
  }
  return ORT_RUNTIME_EXCEPTION;
}

static const OrtErrorCode cause_codes[] = {
    [OL_NO_MODEL_FILE] = ORT_NO_SUCHFILE,
    [OL_NOT_PROTOBUF] = ORT_INVALID_PROTOBUF,
    [OL_NO_GRAPH] = ORT_INVALID_ARGUMENT,
    [OL_UNDEFINED_VALUE] = ORT_INVALID_ARGUMENT,
    [OL_UNLOADABLE] = ORT_FAIL,
    [OL_BREAKS_SCHEMA] = ORT_INVALID_GRAPH,
    [OL_UNKNOWN_OPERATOR] = ORT_INVALID_GRAPH,
    [OL_UNKNOWN_CUSTOM_OPERATOR] = ORT_FAIL,
    [OL_MISSING_INPUT] = ORT_RUNTIME_EXCEPTION,
};

OrtErrorCode ol_ort_code(const orlop_status *status) {
  if (!status) return ORT_OK;
  if (status->foreign_code) return (OrtErrorCode)((unsigned)status->foreign_code - 1);
  if (status->cause) return cause_codes[status->cause];
  if (status->code == ORLOP_INVALID_ARGUMENT)
    return *status->op_type ? code_for_kernel(status->op_type) : ORT_INVALID_ARGUMENT;

  /* A device's errors are among the rest: ONNX Runtime gives ORT_FAIL, and not ORT_EP_FAIL, when
   * CUDA is absent or one of its calls fails. */
  return status->code == ORLOP_UNSUPPORTED ? ORT_NOT_IMPLEMENTED : ORT_FAIL;
}

int orlop_status_ort_code(const orlop_status *status) {
  return (int)ol_ort_code(status);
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
