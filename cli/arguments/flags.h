/* The table of flags, from which come the parser, the help, the manual, the shells' completion and
 * what a checkpoint remembers. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "arguments/options.h"

typedef enum {
  SWITCH,
  TEXT,
  OPTIONAL_TEXT, /* a text that is "" if the flag stands alone */
  CHOICE,        /* a text among the `choices` */
  INTEGER,       /* a text too, since no number is free to mean that it is absent */
  TEXT_LIST,
  POSITIVE_INT,
  UNSIGNED,
  BYTES, /* a uint64_t, written with or without a unit */
  POSITIVE_REAL,
  SHARE, /* above 0 and below 1 */
  REAL   /* at least 0 */
} flag_kind;

typedef struct {
  const char *name;
  const char *placeholder;
  flag_kind kind;
  size_t offset; /* in `options` */
  unsigned commands;
  const char *help;
  const char *short_name;
  const char *heading; /* of the group that starts here, in train's long help */
  bool must_stay;      /* as it was, when a run is resumed */
  const char *choices; /* with commas; of another kind than CHOICE, only for completion */
} flag;

/* In the order of the help, and ended by one with no name. */
extern const flag flags[];

/* Whether it differs from what an empty command line gives. */
bool flag_is_given(const flag *f, const options *given);

/* How the flag was given, as in "--momentum 0.9" or "no --nesterov". The caller frees it. */
char *flag_as_given(const flag *f, const options *given);

#endif
