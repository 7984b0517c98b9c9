/* For the tables that OrtApi leads to. */
#ifndef OL_COMPAT_TABLE_H
#define OL_COMPAT_TABLE_H

#include "compat/ort.h"

/* ORT_NOT_IMPLEMENTED, with the slot's name. */
ol_status ol_ort_lacks(const char *name);

/* Fills the slots that are NULL with a function that answers ORT_NOT_IMPLEMENTED. */
void ol_ort_pad_table(ol_ort_fn **slots, size_t count);

#endif
