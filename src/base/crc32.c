#include "base/crc32.h"

#include <string.h>

#ifndef OL_MINIMAL
#include <zlib.h>
#endif

#include "base/thread.h"

/* What a byte leaves in the register after `k` more bytes have gone by is tables[k][byte]. */
static uint32_t tables[sizeof(uint64_t)][256];

static void fill_tables(void) {
  const uint32_t polynomial = 0xedb88320;
  for (uint32_t byte = 0; byte < OL_COUNT(tables[0]); byte++) {
    uint32_t remainder = byte;
    for (size_t k = 0; k < OL_COUNT(tables); k++) {
      for (int bit = 0; bit < 8; bit++) remainder = remainder >> 1 ^ (remainder & 1) * polynomial;
      tables[k][byte] = remainder;
    }
  }
}

uint32_t ol_crc32_portable(uint32_t crc, const void *bytes, size_t size) {
  static ol_once_flag once = OL_ONCE_INITIALIZER;
  ol_once(&once, fill_tables);
  const unsigned char *next = bytes;
  crc = ~crc;
  for (uint64_t word; size >= sizeof word; size -= sizeof word, next += sizeof word) {
    memcpy(&word, next, sizeof word);
    word ^= crc;
    crc = 0;
    for (size_t i = 0; i < sizeof word; i++) crc ^= tables[7 - i][word >> 8 * i & 0xff];
  }
  for (size_t i = 0; i < size; i++) crc = crc >> 8 ^ tables[0][(crc ^ next[i]) & 0xff];
  return ~crc;
}

uint32_t ol_crc32(uint32_t crc, const void *bytes, size_t size) {
#ifdef OL_MINIMAL
  return ol_crc32_portable(crc, bytes, size);
#else
  return size ? (uint32_t)crc32_z(crc, bytes, size) : crc; /* zlib takes NULL for a restart */
#endif
}

uint32_t ol_crc32c(const void *bytes, size_t size) {
  const uint32_t polynomial = 0x82f63b78;
  uint32_t crc = UINT32_MAX;
  for (size_t i = 0; i < size; i++) {
    crc ^= ((const unsigned char *)bytes)[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1) * polynomial;
  }
  return ~crc;
}
