/* Makes the C library's own functions fail, for Orlop and for the libraries that it uses. */
#ifndef OL_TESTS_SYSTEM_FAULTS_H
#define OL_TESTS_SYSTEM_FAULTS_H

#include <stdbool.h>

typedef enum {
  NO_FAULT,
  MEMORY_FAULT, /* malloc and its kin, mmap, and starting a thread */
  DISK_FAULT    /* creating, writing, flushing, closing and renaming */
} fault_kind;

/* Lets this thread make `successes` calls of that kind, and fails the next. If the fault `lasts`,
 * so do all later ones but renames, which need no room. */
void arm_fault(fault_kind kind, long successes, bool lasts);

/* Returns whether the fault has happened. */
bool disarm_fault(void);

#endif
