/* Checkpoints, and the properties that a user keeps in them. docs/checkpoints.md specifies the
 * format. `flags` is a sum of orlop_checkpoint_flag. */
#ifndef OL_TRAIN_CHECKPOINT_H
#define OL_TRAIN_CHECKPOINT_H

#include "base/sink.h"
#include "train/trainer.h"

void ol_checkpoint_write(const ol_trainer *t, unsigned flags, ol_sink *sink);

/* Changes nothing if it fails, and keeps no reference to `file`. */
ol_status ol_checkpoint_load(ol_trainer *t, unsigned flags, ol_buffer *file);

/* Copies `value`, or removes the property if that is NULL. Changes nothing if it fails. */
ol_status ol_set_property(ol_tensor_set *properties, const char *name, const ol_tensor *value);

#endif
