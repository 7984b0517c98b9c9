/* The devices that providers offer, as OrtEpDevice. */
#ifndef OL_COMPAT_DEVICES_H
#define OL_COMPAT_DEVICES_H

#include "compat/ort.h"

typedef struct OrtEpDevice OrtEpDevice;

/* Static. */
const OrtEpDevice *ol_ort_cpu_device(void);

#endif
