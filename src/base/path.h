/* Paths of files, in UTF-8. Results lie in the arena, and are NULL if memory ran out. */
#ifndef OL_BASE_PATH_H
#define OL_BASE_PATH_H

#include "base/arena.h"
#include "base/platform.h"
#include "base/status.h"

/* For an API whose paths are the system's own, which on Windows are UTF-16. The text lives as long
 * as both arguments. NULL stays NULL. */
ol_status ol_path_from_system(const ol_system_char *given, ol_utf8_path *path);

/* The part after the last separator. It points into `path`. */
const char *ol_path_name(const char *path);

/* The folder that holds `path`, with a separator at its end. */
const char *ol_path_folder(ol_arena *arena, const char *path);

/* On Windows, so is one that has only a drive or only a leading separator. */
bool ol_path_is_absolute(const char *path);

/* A relative path with single slashes between its parts, and no "." or ".."; links are not looked
 * at, and a backslash counts as a slash. It is "" unless `path` names something below its start. */
const char *ol_path_plain(ol_arena *arena, const char *path);

/* The absolute path with forward slashes, and no links, "." or "..". Fails with ORLOP_IO_ERROR and
 * the system's reason if nothing is there. */
ol_status ol_path_resolve(ol_arena *arena, const char *path, const char **resolved);

/* Whether `path` lies somewhere below `folder`. Both must be resolved. */
bool ol_path_is_below(const char *path, const char *folder);

/* Both follow links. */
bool ol_path_exists(const char *path);
bool ol_path_is_folder(const char *path);

/* Its parent must exist. */
ol_status ol_path_make_folder(const char *path);
void ol_path_remove_empty_folder(const char *path);

/* Makes whichever are missing of a folder and its parents. */
ol_status ol_path_make_folders(ol_arena *arena, const char *path);

#endif
