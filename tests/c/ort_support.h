/* Calling the slots of OrtApi without ONNX Runtime's headers. */
#ifndef OL_TESTS_ORT_SUPPORT_H
#define OL_TESTS_ORT_SUPPORT_H

#include "compat/ort.h"
#include "support.h"

/* A slot as a function of the given parameters: ORT(CreateRunOptions, void **)(&options). */
#define ORT(name, ...) ((ol_status (*)(__VA_ARGS__))ol_ort_api()[OL_SLOT_##name])

/* ORT_RELEASE(Value, value). */
#define ORT_RELEASE(kind, object) ((void (*)(void *))ol_ort_api()[OL_SLOT_Release##kind])(object)

#endif
