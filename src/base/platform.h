/* The types and constants that differ between systems. The code that does lies in posix/ and
 * windows/, of which a build takes one. */
#ifndef OL_BASE_PLATFORM_H
#define OL_BASE_PLATFORM_H

#ifdef _WIN32
#include "base/windows/types.h"
#else
#include "base/posix/types.h"
#endif

#endif
