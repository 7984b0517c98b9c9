#include "formats/arrays/zip_entry.h"

/* Offsets into a record of the directory, and into the header before an entry's bytes. */
enum { PACKED_SIZE = 20, FULL_SIZE = 24, NAME_SIZE = 28, FIELDS_SIZE = 30, HEADER = 42, NAME = 46 };
enum { HEADER_NAME_SIZE = 26, HEADER_FIELDS_SIZE = 28, HEADER_NAME = 30 };

#define HEADER_SIGNATURE 0x04034b50
#define ZIP64_FIELD 1

/* Zero outside the archive. */
static uint64_t number_at(ol_bytes archive, uint64_t offset, size_t size) {
  if (offset > archive.size || size > archive.size - offset) return 0;
  uint64_t number = 0;
  while (size--) number = number << 8 | ((const uint8_t *)archive.data)[offset + size];
  return number;
}

/* The offset of its first number; one past the archive if there is none. */
static uint64_t find_zip64_field(ol_bytes archive, uint64_t record) {
  uint64_t field = record + NAME + number_at(archive, record + NAME_SIZE, 2);
  uint64_t end = field + number_at(archive, record + FIELDS_SIZE, 2);
  for (; field < end; field += 4 + number_at(archive, field + 2, 2)) {
    if (number_at(archive, field, 2) == ZIP64_FIELD) return field + 4;
  }
  return archive.size;
}

/* A number that does not fit in 32 bits is the next one of the zip64 field. */
static uint64_t wide_number_at(ol_bytes archive, uint64_t offset, uint64_t *next) {
  uint64_t number = number_at(archive, offset, 4);
  if (number != UINT32_MAX || *next >= archive.size) return number;
  *next += 8;
  return number_at(archive, *next - 8, 8);
}

bool ol_zip_entry_bytes(ol_bytes archive, uint64_t record, ol_bytes *bytes) {
  uint64_t next = find_zip64_field(archive, record);
  wide_number_at(archive, record + FULL_SIZE, &next);
  uint64_t size = wide_number_at(archive, record + PACKED_SIZE, &next);
  uint64_t header = wide_number_at(archive, record + HEADER, &next);
  if (number_at(archive, header, 4) != HEADER_SIGNATURE) return false;
  uint64_t start = header + HEADER_NAME + number_at(archive, header + HEADER_NAME_SIZE, 2) +
                   number_at(archive, header + HEADER_FIELDS_SIZE, 2);
  if (start > archive.size || size > archive.size - start) return false;
  *bytes = (ol_bytes){(const char *)archive.data + start, (size_t)size};
  return true;
}
