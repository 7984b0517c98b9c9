/* What the readers and the writer of ONNX Runtime's checkpoints share. */
#ifndef OL_FORMATS_ORT_CHECKPOINT_PARTS_H
#define OL_FORMATS_ORT_CHECKPOINT_PARTS_H

#include "formats/ort/checkpoint.h"

#define OL_ORT_IDENTIFIER "ODTC"
#define OL_ORT_CHECKPOINT_VERSION 2
#define OL_ORT_DATA_SUFFIX ".data"
#define OL_ORT_GROUP "group0"

static inline const char *ol_ort_moment_name(size_t index) {
  return index ? "momentum1" : "momentum0";
}

/* The ids of each table's fields. */
enum { ROOT_VERSION, ROOT_MODULE, ROOT_GROUPS, ROOT_PROPERTIES };
enum { MODULE_TRAINABLE, MODULE_FROZEN, MODULE_IS_NOMINAL, MODULE_HAS_EXTERNAL_DATA };
enum { STORED_NAME = 0, STORED_DIMS = 2, STORED_DTYPE = 3, STORED_DATA = 4, STORED_OFFSET = 6 };
enum { GROUP_NAME, GROUP_STEP, GROUP_RATE, GROUP_STATES };
enum { STATE_PARAMETER, STATE_MOMENTS };
enum { BAG_INTS, BAG_FLOATS, BAG_STRINGS, BAG_FIELDS };
enum { PROPERTY_NAME, PROPERTY_VALUE };

/* The element type of the properties in one of a bag's fields. */
static inline orlop_dtype ol_ort_property_type(size_t field) {
  return field == BAG_INTS ? ORLOP_INT64 : field == BAG_FLOATS ? ORLOP_FLOAT32 : ORLOP_STRING;
}

static inline bool ol_is_ort_property(const ol_tensor *tensor) {
  ol_dtypes types = OL_BIT(ORLOP_INT64) | OL_BIT(ORLOP_FLOAT32) | OL_STRING_TYPE;
  return ol_dtype_in(tensor->type.dtype, types) && ol_type_count(&tensor->type) == 1;
}

/* Adds a scalar with a copy of *value. */
ol_status ol_add_ort_property(ol_ort_checkpoint *checkpoint, const char *name, orlop_dtype dtype,
                              const void *value);

/* These may leave the checkpoint partly filled. `path` is where `file` came from, or NULL. */
ol_status ol_read_ort_flatbuffer(ol_buffer *file, const char *path, ol_ort_checkpoint *checkpoint);
ol_status ol_read_ort_folder(const char *path, ol_ort_checkpoint *checkpoint);

#endif
