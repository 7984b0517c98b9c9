/* Shared libraries. */
#ifndef OL_BASE_LIBRARY_H
#define OL_BASE_LIBRARY_H

#include "base/arena.h"
#include "base/status.h"

/* One reference to a loaded library. It is the handle that dlopen or LoadLibrary gives. */
typedef struct ol_library ol_library;

/* Any function; cast it to its own type. */
typedef void ol_library_fn(void);

/* Loads a library, which runs its code. A bare name is a file in the current folder if there is
 * one, and is otherwise searched for as the system does. */
ol_status ol_library_open(const char *path, ol_library **library);

/* The same for a library of Orlop's own choosing, which is never looked for in the current folder,
 * and stays loaded for good. */
ol_status ol_library_load_for_good(const char *path, ol_library **library);

/* The file of the library or program that holds this code; NULL if the system does not tell. */
const char *ol_library_own_path(ol_arena *arena);

/* Keeps the library that holds `address` loaded. NULL if it lies in none, as on the heap. */
ol_library *ol_library_pin(const void *address);

/* A library that is loaded already, by the name of its file without the folder. NULL if none is. */
ol_library *ol_library_find(const char *file_name);

/* The program, with the libraries whose symbols are global. */
ol_library *ol_library_program(void);

/* NULL if the library has no such symbol. */
ol_library_fn *ol_library_function(ol_library *library, const char *name);

/* Takes an ol_library or NULL, and has the type of an orlop_release_fn. */
void ol_library_close(void *library);

#endif
