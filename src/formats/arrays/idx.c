#include "formats/arrays/idx.h"

static const orlop_dtype dtypes_by_code[UINT8_MAX + 1] = {
    [0x08] = ORLOP_UINT8, [0x09] = ORLOP_INT8,    [0x0b] = ORLOP_INT16,
    [0x0c] = ORLOP_INT32, [0x0d] = ORLOP_FLOAT32, [0x0e] = ORLOP_FLOAT64};

bool ol_is_idx(const unsigned char magic[4]) {
  return magic[0] == 0 && magic[1] == 0 && dtypes_by_code[magic[2]] != ORLOP_UNDEFINED;
}

ol_status ol_idx_read_header(ol_source *source, const unsigned char magic[4],
                             ol_array_layout *layout) {
  int rank = magic[3];
  if (rank > OL_MAX_RANK) {
    return ol_error(ORLOP_UNSUPPORTED, "rank %d is above the limit of %d", rank, OL_MAX_RANK);
  }
  *layout = (ol_array_layout){.type = {dtypes_by_code[magic[2]], rank}, .big_endian = true};
  for (int axis = 0; axis < rank; axis++) {
    unsigned char bytes[4];
    OL_TRY(ol_source_read_header(source, bytes, sizeof bytes));
    for (size_t i = 0; i < sizeof bytes; i++) {
      layout->type.dims[axis] = layout->type.dims[axis] << 8 | bytes[i];
    }
  }
  return NULL;
}
