/* OrtSession and OrtRunOptions. Other folders use only options.h. */
#ifndef OL_COMPAT_SESSION_H
#define OL_COMPAT_SESSION_H

#include "base/queue.h"
#include "compat/environment/pairs.h"
#include "compat/sessions/options.h"
#include "compat/sessions/profile.h"
#include "compat/values/value.h"

typedef struct {
  orlop_model *model;
  orlop_session *session;
  OrtLogger *logger;
  ol_queue *async_runs;
  ol_ort_profile profile;
} OrtSession;

/* Counted, since an asynchronous run may outlast the client's handle. */
typedef struct {
  atomic_size_t references;
  orlop_run_options *own;
  OrtKeyValuePairs *config;
  char *tag; /* may be NULL */
  int log_level, log_verbosity;
} OrtRunOptions;

/* Adds a config entry of a session or a run, or replaces it. */
ol_status ol_ort_configure(OrtKeyValuePairs *config, const char *key, const char *value);

/* Both accept NULL. */
OrtRunOptions *ol_ort_run_options_retain(const OrtRunOptions *options);
void ol_ort_run_options_release(OrtRunOptions *options);

/* What a client asks of one run. */
typedef struct {
  const OrtRunOptions *options; /* may be NULL */
  const char *const *input_names;
  OrtValue *const *inputs;
  size_t input_count;
  const char *const *output_names;
  size_t output_count;
} ol_ort_request;

/* Fails if something in it is NULL. */
ol_status ol_ort_check_request(const ol_ort_request *request);

/* For a checked request. Each of `results` gets a reference, or on failure NULL. */
ol_status ol_ort_compute(OrtSession *session, const ol_ort_request *request, ol_tensor **results);

/* The same into `outputs`, as ol_ort_deliver fills them. */
ol_status ol_ort_run(OrtSession *session, const ol_ort_request *request, OrtValue **outputs);

#endif
