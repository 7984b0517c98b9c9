/* The names of classes, and their places among a model's scores. */
#ifndef CLI_DATA_CLASSES_H
#define CLI_DATA_CLASSES_H

#include "arguments/options.h"

/* From --classes. The list owns them. */
string_list classes_as_given(const options *given);

/* How many scores the model gives for a sample, or 0 if that is open, as with --new-head. */
size_t score_count(const orlop_model *model, const options *given);

/* The class of each name that was `found` in the data at `path`. If there are no `classes` yet, it
 * makes them from those names. The caller frees the result. */
int64_t *classes_assign(string_list *classes, const string_list *found, size_t scores,
                        const char *path);

/* Fails unless there are none, or as many as a model with that many scores tells apart. */
void classes_check_count(const string_list *classes, size_t scores);

typedef struct {
  char digits[24];
} class_number;

/* Its name, or if there are none its number, which is put in *room. */
const char *class_name(const string_list *classes, size_t index, class_number *room);

void classes_print(const string_list *classes);

#endif
