#include "onnx/identify.h"

#include <string.h>

#include "onnx/fields.h"
#include "onnx/wire.h"

#define EXPORT_HINT "; export the model with torch.onnx.export"

static const struct {
  size_t offset;
  const char *magic, *what, *hint;
} formats[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "; fetch the model with 'git lfs pull'"},
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint", EXPORT_HINT},
    {8, "{\"", "a safetensors file", "; it holds weights, but no graph"},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint", EXPORT_HINT},
    {0, "\x80\x03", "a Python pickle, such as a PyTorch checkpoint", EXPORT_HINT},
    {0, "\x80\x04", "a Python pickle, such as a PyTorch checkpoint", EXPORT_HINT},
    {0, "\x80\x05", "a Python pickle, such as a PyTorch checkpoint", EXPORT_HINT},
    {0, "\x1f\x8b", "a gzip archive", "; unpack it first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", ""},
    {0, "\x93NUMPY", "a NumPy array", ""},
    {0, "GGUF", "a GGUF file", ""},
    {4, "TFL3", "a TensorFlow Lite model", ""},
    {4, "ORTM", "a model in ONNX Runtime's own .ort format",
     "; use the .onnx file that it was converted from"},
};

static bool has_at(ol_bytes file, size_t offset, const char *magic) {
  size_t length = strlen(magic);
  return file.size >= offset + length &&
         memcmp((const char *)file.data + offset, magic, length) == 0;
}

static bool is_markup(ol_bytes file) {
  const char *text = file.data;
  size_t at = has_at(file, 0, "\xef\xbb\xbf") ? 3 : 0;
  while (at < file.size && text[at] && strchr(" \t\r\n", text[at])) at++;
  return has_at(file, at, "<");
}

const char *ol_identify_file(ol_bytes file) {
  for (size_t i = 0; i < OL_COUNT(formats); i++) {
    if (has_at(file, formats[i].offset, formats[i].magic)) return formats[i].what;
  }
  return is_markup(file) ? "an HTML or XML page" : NULL;
}

/* NULL if there is nothing to say beyond the reader's own error. */
static ol_status identify(ol_bytes file, bool is_cut_short) {
  if (file.size == 0) return ol_error(ORLOP_INVALID_MODEL, "it is empty");
  for (size_t i = 0; i < OL_COUNT(formats); i++) {
    if (!has_at(file, formats[i].offset, formats[i].magic)) continue;
    return ol_error(ORLOP_INVALID_MODEL, "it is %s, not an ONNX model%s", formats[i].what,
                    formats[i].hint);
  }
  if (is_markup(file)) {
    return ol_error(ORLOP_INVALID_MODEL,
                    "it is an HTML or XML page, not an ONNX model; check the download's address");
  }
  /* Writers put fields in order, so a model starts with the tag of its IR version. */
  if (*(const uint8_t *)file.data != (MODEL_IR_VERSION << 3 | OL_WIRE_VARINT)) {
    return ol_error(ORLOP_INVALID_MODEL, "it is not an ONNX model");
  }
  if (!is_cut_short) return NULL;
  return ol_error(ORLOP_INVALID_MODEL,
                  "it is cut short after %zu bytes, perhaps by an unfinished download", file.size);
}

ol_status ol_explain_unreadable(ol_bytes file, ol_status failure) {
  ol_fields f = ol_fields_of(file);
  bool has_graph = false;
  while (ol_next_numbered(&f, MODEL_GRAPH)) has_graph = true;
  if (failure->code == ORLOP_OUT_OF_MEMORY || (has_graph && !f.fault)) return failure;

  ol_status explanation = identify(file, f.fault == OL_WIRE_CUT_SHORT);
  if (explanation) ol_status_free(failure);
  return ol_because(f.fault ? OL_NOT_PROTOBUF : OL_NO_GRAPH, explanation ? explanation : failure);
}
