#include "posix.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/system.h"
#include "base/windows/win32.h"
#include "support.h"

/* It needs <windows.h> first. */
#include <psapi.h>

char *mkdtemp(char *pattern) {
  const size_t digits = strlen("XXXXXX");
  snprintf(pattern + strlen(pattern) - digits, digits + 1, "%06x",
           (unsigned)ol_entropy() & 0xffffff);
  return _mkdir(pattern) == 0 ? pattern : NULL;
}

int setenv(const char *name, const char *value, int overwrite) {
  return overwrite || !getenv(name) ? _putenv_s(name, value) : 0;
}

int unsetenv(const char *name) {
  return _putenv_s(name, "");
}

int symlink(const char *target, const char *path) {
  CreateSymbolicLinkA(path, target, SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE);
  if (GetFileAttributesA(path) == INVALID_FILE_ATTRIBUTES) skip();
  return 0;
}

struct mallinfo2 mallinfo2(void) {
  struct mallinfo2 info = {0};
  for (_HEAPINFO block = {0}; _heapwalk(&block) == _HEAPOK;) {
    if (block._useflag == _USEDENTRY) info.uordblks += block._size;
  }
  return info;
}

int getrusage(int whose, struct rusage *usage) {
  if (GetProcAddress(GetModuleHandleA("ntdll.dll"), "wine_get_version")) skip();
  PROCESS_MEMORY_COUNTERS memory;
  if (!GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory)) return -1;
  usage->ru_maxrss = (long)(memory.PeakWorkingSetSize >> 10);
  return 0;
}

int remove_file_or_folder(const char *path) {
  return _unlink(path) == 0 ? 0 : _rmdir(path);
}

static DWORD page_flags(int protection) {
  if (protection & PROT_WRITE) return PAGE_READWRITE;
  return protection & PROT_READ ? PAGE_READONLY : PAGE_NOACCESS;
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, long offset) {
  if (!(flags & MAP_ANONYMOUS)) return MAP_FAILED;
  return VirtualAlloc(address, size, MEM_RESERVE | MEM_COMMIT, page_flags(protection));
}

int mprotect(void *pages, size_t size, int protection) {
  DWORD before;
  return VirtualProtect(pages, size, page_flags(protection), &before) ? 0 : -1;
}

int munmap(void *pages, size_t size) {
  return VirtualFree(pages, 0, MEM_RELEASE) ? 0 : -1;
}

static struct rlimit file_size = {UINT64_MAX, UINT64_MAX};

int getrlimit(int resource, struct rlimit *limit) {
  *limit = file_size;
  return 0;
}

int setrlimit(int resource, const struct rlimit *limit) {
  file_size = *limit;
  return 0;
}

/* The linker's --wrap puts the second of these in the place of the first. */
extern __typeof__(WriteFile) *__real___imp_WriteFile, *__wrap___imp_WriteFile;

static BOOL WINAPI write_within_limit(HANDLE file, const void *bytes, DWORD size, DWORD *count,
                                      OVERLAPPED *place) {
  LARGE_INTEGER end;
  bool appends = place && (place->Offset & place->OffsetHigh) == MAXDWORD;
  if (appends && GetFileSizeEx(file, &end)) {
    if ((rlim_t)end.QuadPart >= file_size.rlim_cur) {
      *count = 0;
      SetLastError(ERROR_DISK_FULL);
      return FALSE;
    }
    size = (DWORD)OL_MIN(size, file_size.rlim_cur - (rlim_t)end.QuadPart);
  }
  return __real___imp_WriteFile(file, bytes, size, count, place);
}

__typeof__(WriteFile) *__wrap___imp_WriteFile = write_within_limit;
