/* Finding pictures in folders. */
#ifndef CLI_DATA_PICTURES_FOLDER_H
#define CLI_DATA_PICTURES_FOLDER_H

#include "base/text.h"

typedef struct {
  string_list paths; /* owned */
  size_t skipped;    /* files that are hidden or no pictures */
} picture_list;

/* By its extension. */
bool is_picture(const char *path);

/* Adds the picture, or those in and below the folder, in the order of their names. */
void pictures_find(picture_list *list, const char *path);

/* For a folder with a subfolder for each class. `names` gets those, and *ends, which the caller
 * frees, how many pictures the list has after each. */
picture_list pictures_by_class(const char *folder, string_list *names, size_t **ends);

#endif
