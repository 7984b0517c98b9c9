/* The tensors for a model's inputs, and the NAME=VALUE arguments that say where they come from. */
#ifndef CLI_FEED_H
#define CLI_FEED_H

#include "arguments/options.h"
#include "orlop.h"

/* Named tensors: one for each input in the model's order, or else for each result of a run. */
typedef struct {
  size_t count;
  const char **names;
  orlop_tensor **tensors;
  orlop_value_list *values; /* NULL, or owns names that are no inputs */
} feed;

/* The tensors start as NULL. */
feed feed_create(const orlop_model *model);
feed feed_of_outputs(const orlop_model *model);
feed feed_of_names(const char *const *names, size_t count);
void feed_release(feed *inputs);

/* Releases the tensors, and keeps the names. */
void feed_clear(const feed *values);

/* Sorts `[NAME=]VALUE` arguments of `flag` by input. Returns an array, which the caller frees, of
 * each input's value. An input that has none is an error if `required`, and otherwise NULL. */
const char **assign_to_inputs(const orlop_model *model, const string_list *arguments,
                              const char *flag, bool required);

/* The message that holds a value of this type in a .pb file. */
orlop_proto proto_for(const orlop_value_info *value);

/* Reads the files of -i, fits each to its input, and prints what it did. An optional input without
 * a file is absent. */
feed feed_from_files(const orlop_model *model, const options *given, bool required);

/* The same, but -i may name any value, and the feed has only what was given. With such a value or
 * --value, the run decides which inputs it needs. */
feed feed_any_values(const orlop_model *model, const options *given);

/* Runs the session for the values that `results` names. */
orlop_status *feed_run_all(const feed *inputs, orlop_session *session, feed *results);

/* Runs the session for one value. */
orlop_tensor *feed_run(const feed *inputs, orlop_session *session, const char *value);

#endif
