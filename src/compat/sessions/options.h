/* OrtSessionOptions, as inference sessions, training sessions and plug-ins use them. */
#ifndef OL_COMPAT_OPTIONS_H
#define OL_COMPAT_OPTIONS_H

#include "compat/environment/env.h"

typedef struct OrtSessionOptions OrtSessionOptions;

ol_status ol_ort_options_create(OrtSessionOptions **options);
ol_status ol_ort_options_clone(const OrtSessionOptions *options, OrtSessionOptions **clone);
void ol_ort_options_release(OrtSessionOptions *options);

/* NULL if there is no such entry, or if `options` is NULL. */
const char *ol_ort_config_entry(const OrtSessionOptions *options, const char *key);

/* The first one counts, and its device is retained. That is NULL for the CPU. */
void ol_ort_options_add_provider(OrtSessionOptions *options, orlop_device *device);

/* Something with custom operators, such as a domain. It may gain more until a session is made. */
typedef struct ol_ort_operator_source {
  void (*retain)(struct ol_ort_operator_source *self);
  void (*release)(struct ol_ort_operator_source *self);

  /* For one session: a plug-in with the operators that all of the options' sources have now, since
   * those of one name may come from several. `logger` may be NULL. */
  ol_status (*make_plugin)(const OrtSessionOptions *options, const OrtLogger *logger,
                           orlop_plugin **plugin);
} ol_ort_operator_source;

/* Retains `source`, as do clones of the options. */
ol_status ol_ort_options_add_source(OrtSessionOptions *options, ol_ort_operator_source *source);

/* Those added so far, in order; NULL past the last. Borrowed. */
ol_ort_operator_source *ol_ort_options_source(const OrtSessionOptions *options, size_t index);

/* The options in the terms of Orlop's own API, for one session. */
typedef struct {
  orlop_load_options *loading;
  orlop_session_options *running;
  OrtLogger *logger;
  const OrtSessionOptions *options; /* borrowed; NULL for the defaults */
} ol_ort_setup;

/* `options` may be NULL. Release the setup even if this fails. */
ol_status ol_ort_setup_init(ol_ort_setup *setup, const OrtEnv *env,
                            const OrtSessionOptions *options);
void ol_ort_setup_release(ol_ort_setup *setup);

/* From the file at `path`, or if that is NULL, from a copy of `bytes`. Errors have the codes that
 * ONNX Runtime gives. */
ol_status ol_ort_load_model(const ol_ort_setup *setup, const char *path, ol_bytes bytes,
                            orlop_model **model);

#endif
