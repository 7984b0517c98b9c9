/* Writing protobuf's wire format as a stream.
 *
 * A message's length comes before its bytes, so the same calls are made twice: the first pass
 * measures each message, and the second writes. Nothing is buffered.
 *
 *   ol_encoder e = {0};
 *   while (ol_encoder_next_pass(&e, sink)) put_everything(&e); */
#ifndef OL_ONNX_ENCODER_H
#define OL_ONNX_ENCODER_H

#include "base/arena.h"
#include "base/sink.h"

/* A zeroed encoder measures. */
typedef struct {
  ol_sink *sink; /* NULL while measuring */
  uint64_t size;
  int passes;
  bool out_of_memory;
  ol_arena arena;
  OL_LIST(uint64_t) lengths; /* of the messages, in the order in which they begin */
  size_t next_length;
} ol_encoder;

/* After the last pass it releases the encoder and returns false. Errors go to the sink. */
bool ol_encoder_next_pass(ol_encoder *e, ol_sink *sink);

/* For an encoder that was used only to measure. */
void ol_encoder_release(ol_encoder *e);

void ol_put_int(ol_encoder *e, uint32_t field, int64_t value);
void ol_put_float(ol_encoder *e, uint32_t field, float value);
void ol_put_double(ol_encoder *e, uint32_t field, double value);
void ol_put_bytes(ol_encoder *e, uint32_t field, ol_bytes bytes);
void ol_put_string(ol_encoder *e, uint32_t field, const char *text);

/* Leaves the field out if the text is empty. */
void ol_put_nonempty(ol_encoder *e, uint32_t field, const char *text);

/* Fields that are in the wire format already. */
void ol_put_encoded(ol_encoder *e, ol_bytes fields);

/* The result is for the matching ol_end_message. */
size_t ol_begin_message(ol_encoder *e, uint32_t field);
void ol_end_message(ol_encoder *e, size_t message);

#endif
