/* The kinds of device, and loading their back ends. */
#ifndef OL_RUNTIME_DEVICE_KINDS_H
#define OL_RUNTIME_DEVICE_KINDS_H

#include "runtime/device/backend.h"

typedef struct {
  const char *name;     /* such as "cuda" */
  const char *title;    /* for messages */
  const char *provider; /* ONNX Runtime's name for it */
  const char *file;     /* of its back end */
  const char *driver;   /* the system's library, without which nothing else matters */
  const char *driver_advice, *build_advice;
} ol_device_kind;

/* NULL past the last. */
const ol_device_kind *ol_device_kind_at(size_t index);

/* Reads "KIND" or "KIND:INDEX". */
ol_status ol_parse_device_name(const char *name, const ol_device_kind **kind, size_t *index);

/* The back end, which stays loaded, and how many devices it has. If there is none, the error says
 * which of the driver, the back end, one of its libraries or a device is missing. */
ol_status ol_load_backend(const ol_device_kind *kind, const ol_backend **backend, size_t *devices);

#endif
