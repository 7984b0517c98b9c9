/* safetensors: the header's size in 8 little-endian bytes, the header in JSON, and then the
 * tensors' elements with no gaps. Reading and writing fail in a build without Jansson. */
#ifndef OL_FORMATS_SAFETENSORS_H
#define OL_FORMATS_SAFETENSORS_H

#include "base/sink.h"
#include "formats/tensor_set.h"

/* Whether a file begins as this format does. */
bool ol_is_safetensors(ol_bytes bytes);

/* The tensors come in the header's order, as views that keep `file` alive. After an error *set is
 * empty. */
ol_status ol_safetensors_read(ol_buffer *file, ol_tensor_set *set);

/* The header keeps the set's order, and each tensor is aligned for its type, counting from where
 * the sink stands. Equal sets give equal bytes. */
void ol_safetensors_write(ol_sink *sink, const ol_tensor_set *set);

/* ---- Shared by the reader and the writer ---- */

#define OL_SAFETENSORS_METADATA "__metadata__"

/* In bytes. The format's own library refuses more. */
#define OL_SAFETENSORS_MAX_HEADER 100000000

/* The format's name for each element type; NULL where it has none. */
extern const char *const ol_safetensors_dtypes[OL_DTYPE_COUNT];

/* The format has no padding for the last byte of a type that is narrower than one. */
bool ol_safetensors_fills_bytes(const ol_type *type);

OL_NEVER_NULL ol_status ol_safetensors_unavailable(void);

#endif
