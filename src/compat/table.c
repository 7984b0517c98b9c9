/* OrtApiBase and OrtApi. Every version gets the same table, as clients copy more of it than the
 * version that they ask for, and bind slots that they never call. */
#include "compat/table.h"

#include "base/thread.h"

/* Room for the slots of versions whose names are not known here, and for clients that copy more. */
#define TABLE_SIZE 512

#define STRING(number) #number
#define RELEASE(version) "1." STRING(version) ".0"

#define OL_PART(name) extern const ol_ort_entry ol_ort_##name##_slots[];
#include "compat/parts.inc"
#undef OL_PART

ol_status ol_ort_lacks(const char *name) {
  return ol_ort_error(ORT_NOT_IMPLEMENTED, "Orlop does not implement %s", name);
}

#define OL_STATUS_SLOT(name)            \
  static ol_status lacks_##name(void) { \
    return ol_ort_lacks(#name);         \
  }
#define OL_VOID_SLOT(name)
#define OL_VALUE_SLOT(name)
#include "compat/slots.inc"
#undef OL_STATUS_SLOT
#undef OL_VOID_SLOT
#undef OL_VALUE_SLOT

/* The other kinds cannot fail. They work on objects that no slot makes, or give optional tables. */
static void do_nothing(void) {}

static const void *give_nothing(void) {
  return NULL;
}

static ol_status lacks_newer_slot(void) {
  return ol_ort_lacks("this function, which is newer than the slots that it knows");
}

void ol_ort_pad_table(ol_ort_fn **slots, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!slots[i]) slots[i] = (ol_ort_fn *)lacks_newer_slot;
  }
}

static ol_ort_fn *table[TABLE_SIZE] = {
#define OL_STATUS_SLOT(name) (ol_ort_fn *)lacks_##name,
#define OL_VOID_SLOT(name) do_nothing,
#define OL_VALUE_SLOT(name) (ol_ort_fn *)give_nothing,
#include "compat/slots.inc"
};

static const char *GetBuildInfoString(void) {
  return "Orlop " ORLOP_VERSION ", standing in for ONNX Runtime " RELEASE(OL_ORT_VERSION);
}

static void fill_table(void) {
  const ol_ort_entry *const parts[] = {
      (const ol_ort_entry[]){OL_SLOT(GetBuildInfoString), {0}},
#define OL_PART(name) ol_ort_##name##_slots,
#include "compat/parts.inc"
  };
  for (size_t i = 0; i < OL_COUNT(parts); i++) ol_ort_fill(table, parts[i]);
  ol_ort_pad_table(table, TABLE_SIZE);
}

ol_ort_fn *const *ol_ort_api(void) {
  static ol_once_flag once = OL_ONCE_INITIALIZER;
  ol_once(&once, fill_table);
  return table;
}

static ol_ort_fn *const *GetApi(uint32_t version) {
  return version >= 1 && version <= OL_ORT_VERSION ? ol_ort_api() : NULL;
}

/* Clients parse this, and refuse a lower number than they were built for. */
static const char *GetVersionString(void) {
  return RELEASE(OL_ORT_VERSION);
}

const void *orlop_ort_api_base(void) {
  static ol_ort_fn *const base[] = {(ol_ort_fn *)GetApi, (ol_ort_fn *)GetVersionString};
  return (const void *)base;
}
