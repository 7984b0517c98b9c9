/* The open files of base/os.h. A descriptor is a HANDLE, of which only 32 bits ever count. */
#include <inttypes.h>
#include <stdio.h>

#include "base/system.h"
#include "base/windows/win32.h"

/* Reads and writes count in 32 bits, and network drives fail on far less. */
#define LARGEST_TRANSFER ((size_t)16 << 20)

static HANDLE handle_of(int descriptor) {
  return LongToHandle(descriptor);
}

static ol_os_error open_with(const char *path, DWORD access, DWORD disposition, DWORD flags,
                             void *security, int *descriptor) {
  *descriptor = -1;
  wchar_t wide[OL_WIDE_PATH_SIZE];
  ol_os_error error = ol_wide_path(path, wide);
  if (error) return error;
  SECURITY_ATTRIBUTES attributes = {sizeof attributes, security, /*bInheritHandle=*/FALSE};
  HANDLE handle = CreateFileW(wide, access, OL_SHARE_ALL, &attributes, disposition, flags, NULL);
  *descriptor = HandleToLong(handle);
  return handle == INVALID_HANDLE_VALUE ? ol_last_error() : 0;
}

ol_os_error ol_os_open_to_read(const char *path, int *descriptor) {
  return open_with(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL, descriptor);
}

ol_os_error ol_os_open_to_append(const char *path, int *descriptor) {
  return open_with(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, 0, NULL, descriptor);
}

ol_os_error ol_os_create(const char *path, const char *like, int *descriptor) {
  wchar_t wide[OL_WIDE_PATH_SIZE];
  uint64_t security[1024]; /* room for some hundreds of entries */
  DWORD size;
  bool is_known = !ol_wide_path(like, wide) && GetFileSecurityW(wide, DACL_SECURITY_INFORMATION,
                                                                security, sizeof security, &size);
  return open_with(path, GENERIC_WRITE, CREATE_NEW, 0, is_known ? security : NULL, descriptor);
}

ol_os_error ol_os_create_scratch(const char *folder, int *descriptor) {
  char path[OL_PATH_SIZE];
  if (snprintf(path, sizeof path, "%s/orlop-%016" PRIx64, folder, ol_entropy()) >= (int)sizeof path)
    return ENAMETOOLONG;
  return open_with(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                   FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL, descriptor);
}

ol_os_error ol_os_close(int descriptor) {
  return CloseHandle(handle_of(descriptor)) ? 0 : ol_last_error();
}

/* To Windows, an offset of all ones is the end of the file. */
#define AT_END UINT64_MAX

static OVERLAPPED at(uint64_t offset) {
  return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

ol_os_error ol_os_read(int descriptor, uint64_t offset, void *target, size_t size, size_t *count) {
  OVERLAPPED place = at(offset);
  DWORD piece = (DWORD)OL_MIN(size, LARGEST_TRANSFER), done = 0;
  bool succeeded = ReadFile(handle_of(descriptor), target, piece, &done, &place);
  *count = done;
  return succeeded || GetLastError() == ERROR_HANDLE_EOF ? 0 : ol_last_error();
}

ol_os_error ol_os_append(int descriptor, ol_bytes bytes, size_t *count) {
  for (*count = 0; *count < bytes.size;) {
    OVERLAPPED place = at(AT_END);
    DWORD piece = (DWORD)OL_MIN(bytes.size - *count, LARGEST_TRANSFER), done = 0;
    bool succeeded =
        WriteFile(handle_of(descriptor), (const char *)bytes.data + *count, piece, &done, &place);
    *count += done;
    if (!succeeded) return ol_last_error();
    if (done == 0) return ENOSPC;
  }
  return 0;
}

ol_os_error ol_os_take_back(int descriptor, size_t count) {
  HANDLE handle = handle_of(descriptor);
  LARGE_INTEGER back = {.QuadPart = -(LONGLONG)count};
  bool succeeded = SetFilePointerEx(handle, back, NULL, FILE_END) && SetEndOfFile(handle);
  return succeeded ? 0 : ol_last_error();
}

ol_os_error ol_os_sync(int descriptor) {
  return FlushFileBuffers(handle_of(descriptor)) ? 0 : ol_last_error();
}

/* A file's times need not be right until its writers have closed it. */
static bool may_have_writer(HANDLE handle) {
  HANDLE again = ReOpenFile(handle, GENERIC_READ, OL_SHARE_ALL & ~FILE_SHARE_WRITE, 0);
  if (again == INVALID_HANDLE_VALUE) return true;
  CloseHandle(again);
  return false;
}

static ol_file_kind kind_of(HANDLE handle) {
  FILE_BASIC_INFO info;
  if (GetFileType(handle) != FILE_TYPE_DISK ||
      !GetFileInformationByHandleEx(handle, FileBasicInfo, &info, sizeof info)) {
    return OL_SPECIAL_FILE;
  }
  return info.FileAttributes & FILE_ATTRIBUTE_DIRECTORY ? OL_FOLDER : OL_REGULAR_FILE;
}

ol_os_error ol_os_describe(int descriptor, ol_file_facts *facts) {
  HANDLE handle = handle_of(descriptor);
  *facts = (ol_file_facts){.kind = kind_of(handle)};
  if (facts->kind != OL_REGULAR_FILE) return 0;

  bool is_still = !may_have_writer(handle);
  BY_HANDLE_FILE_INFORMATION info;
  FILE_BASIC_INFO times;
  if (!GetFileInformationByHandle(handle, &info) ||
      !GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times)) {
    return ol_last_error();
  }
  facts->size = (uint64_t)info.nFileSizeHigh << 32 | info.nFileSizeLow;
  facts->device = info.dwVolumeSerialNumber;
  facts->serial = is_still ? (uint64_t)info.nFileIndexHigh << 32 | info.nFileIndexLow : 0;
  facts->written = ol_since_1970((uint64_t)times.LastWriteTime.QuadPart);
  uint64_t changed = (uint64_t)times.ChangeTime.QuadPart; /* FAT keeps none */
  facts->changed = changed ? ol_since_1970(changed) : facts->written;
  return 0;
}

ol_os_error ol_os_kind(const char *path, ol_file_kind *kind) {
  *kind = OL_SPECIAL_FILE;
  int descriptor;
  ol_os_error error = open_with(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING,
                                FILE_FLAG_BACKUP_SEMANTICS, NULL, &descriptor);
  if (error) return error;
  *kind = kind_of(handle_of(descriptor));
  ol_os_close(descriptor);
  return 0;
}

ol_os_error ol_os_map(int descriptor, size_t size, const void **data) {
  HANDLE section = CreateFileMappingW(handle_of(descriptor), NULL, PAGE_READONLY, 0, 0, NULL);
  *data = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, size) : NULL;
  ol_os_error error = *data ? 0 : ol_last_error();
  if (section) CloseHandle(section);
  return error;
}

void ol_os_unmap(ol_bytes mapping) {
  UnmapViewOfFile(mapping.data);
}

/* Unlocking pages that are not locked takes them out of the working set. */
void ol_os_evict(ol_bytes part) {
  if (part.size) VirtualUnlock((void *)part.data, part.size);
}
