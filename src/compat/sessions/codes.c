/* Where only a message tells two of Orlop's errors apart, its words decide. tests/compat compares
 * each such case with ONNX Runtime. */
#include "compat/sessions/codes.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "onnx/fields.h"
#include "onnx/wire.h"
#include "passes/import.h"

/* The code for bytes that did not load, by how far they are from being a model. */
static OrtErrorCode code_for_bytes(ol_bytes bytes) {
  ol_fields fields = ol_fields_of(bytes);
  bool has_graph = false;
  while (ol_next_numbered(&fields, MODEL_GRAPH)) has_graph = true;
  if (fields.fault) return ORT_INVALID_PROTOBUF;
  return has_graph ? ORT_FAIL : ORT_INVALID_ARGUMENT;
}

static OrtErrorCode code_for_file(const char *path) {
  if (!ol_path_exists(path)) return ORT_NO_SUCHFILE;
  ol_bytes mapping;
  ol_status unreadable = ol_file_map(path, &mapping);
  if (unreadable) {
    ol_status_free(unreadable);
    return ORT_FAIL;
  }
  OrtErrorCode code = code_for_bytes(mapping);
  ol_file_unmap(mapping);
  return code == ORT_INVALID_ARGUMENT ? ORT_FAIL : code;
}

ol_status ol_ort_code_loading(ol_status status, const char *path, ol_bytes bytes) {
  if (!status || (!path && !bytes.data)) return status;
  if (ol_ends_with(status->message, "node defines"))
    return ol_ort_report_as(ORT_INVALID_ARGUMENT, status);
  return ol_ort_report_as(path ? code_for_file(path) : code_for_bytes(bytes), status);
}

/* The first node that calls no known operator; NULL if there is none outside of subgraphs. */
static const ol_node *find_unknown(const ol_model *written) {
  const ol_model *model = written->inlined ? written->inlined : written;
  for (const ol_node *node = model->graph->first; node; node = node->next) {
    if (!ol_record_of(model, node)) return node;
  }
  return NULL;
}

/* A node that breaks its operator's schema makes an invalid graph. Types and shapes that do not fit
 * each other are a plain failure, as is a missing custom operator. */
ol_status ol_ort_code_checking(ol_status status, const orlop_model *model) {
  if (!status) return NULL;
  if (status->code == ORLOP_INVALID_MODEL) {
    bool breaks_schema = ol_ends_with(status->message, " is missing") ||
                         strstr(status->message, "attribute '") ||
                         strstr(status->message, "s at most ");
    return ol_ort_report_as(breaks_schema ? ORT_INVALID_GRAPH : ORT_FAIL, status);
  }
  const ol_node *unknown = status->code == ORLOP_UNSUPPORTED ? find_unknown(model) : NULL;
  return unknown ? ol_ort_report_as(*unknown->domain ? ORT_FAIL : ORT_INVALID_GRAPH, status)
                 : status;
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

ol_status ol_ort_code_running(ol_status status) {
  if (!status || status->code != ORLOP_INVALID_ARGUMENT) return status;
  if (ol_ends_with(status->message, "' is missing"))
    return ol_ort_report_as(ORT_RUNTIME_EXCEPTION, status);
  const char *space = strchr(status->message, ' '); /* ol_blame starts with the operator */
  if (!space || !ol_after_prefix(space, " node ")) return status;
  for (size_t i = 0; i < OL_COUNT(kernel_codes); i++) {
    if (ol_after_prefix(status->message, kernel_codes[i].op_type) == space)
      return ol_ort_report_as(kernel_codes[i].code, status);
  }
  return ol_ort_report_as(ORT_RUNTIME_EXCEPTION, status);
}
