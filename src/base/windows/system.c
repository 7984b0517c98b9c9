#include "base/system.h"

#include "base/windows/win32.h"

/* The mask is 0 for a process that spans several groups of 64 CPUs. */
int ol_cpu_count(void) {
  DWORD_PTR allowed = 0, present;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  if (allowed) return __builtin_popcountll(allowed);
  DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  return count < 1 ? 1 : (int)count;
}

size_t ol_memory_size(void) {
  MEMORYSTATUSEX memory = {sizeof memory};
  size_t size = GlobalMemoryStatusEx(&memory) ? memory.ullTotalPhys : SIZE_MAX;
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job;
  if (!QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL))
    return size;
  DWORD limits = job.BasicLimitInformation.LimitFlags;
  if (limits & JOB_OBJECT_LIMIT_JOB_MEMORY) size = OL_MIN(size, job.JobMemoryLimit);
  if (limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY) size = OL_MIN(size, job.ProcessMemoryLimit);
  return size;
}

uint64_t ol_monotonic_nanoseconds(void) {
  LARGE_INTEGER counter, frequency;
  QueryPerformanceCounter(&counter);
  QueryPerformanceFrequency(&frequency);
  uint64_t ticks = (uint64_t)counter.QuadPart, each_second = (uint64_t)frequency.QuadPart;
  return ticks / each_second * 1000000000U + ticks % each_second * 1000000000U / each_second;
}

uint64_t ol_coarse_nanoseconds(void) {
  return ol_monotonic_nanoseconds();
}

uint64_t ol_nanoseconds_since_1970(void) {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  return ol_since_1970((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
}

struct tm ol_os_local_time(time_t seconds) {
  struct tm local;
  return localtime_s(&local, &seconds) == 0 ? local : (struct tm){0};
}

uint32_t ol_process_id(void) {
  return GetCurrentProcessId();
}

uint32_t ol_thread_id(void) {
  return GetCurrentThreadId();
}
