/* The CRC-32 of gzip and PNG. Start with 0, and pass each result on with the next bytes. */
#ifndef OL_BASE_CRC32_H
#define OL_BASE_CRC32_H

#include "base/common.h"

uint32_t ol_crc32(uint32_t crc, const void *bytes, size_t size);

/* The same without zlib, which the minimal build and the Python package lack. */
uint32_t ol_crc32_portable(uint32_t crc, const void *bytes, size_t size);

/* The CRC-32C of all the bytes, with Castagnoli's polynomial. It is for short records. */
uint32_t ol_crc32c(const void *bytes, size_t size);

#endif
