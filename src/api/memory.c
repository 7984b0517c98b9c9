#include "api/arguments.h"
#include "runtime/session.h"
#include "train/artifacts/artifacts.h"

orlop_status *orlop_session_options_set_memory_limit(orlop_session_options *options, size_t bytes) {
  OL_REQUIRE(options);
  options->memory_limit = bytes;
  return NULL;
}

orlop_status *orlop_session_memory_usage(const orlop_session *session, orlop_memory_usage *usage) {
  OL_REQUIRE(session);
  orlop_memory_usage whole;
  OL_READ_SIZED(usage, whole, training);
  ol_account_usage(session->engine.account, &whole);
  whole.training = 0;
  memcpy(usage, &whole, OL_MIN(whole.size, sizeof whole));
  return NULL;
}

void orlop_session_trim(orlop_session *session) {
  if (!session) return;
  ol_session_forget(session);
  ol_account_trim(session->engine.account);
  ol_device_trim(session->engine.device);
}

static size_t store_size(const ol_store *store) {
  return store->buffer ? store->buffer->size : 0;
}

static size_t training_size(const ol_trainer *t) {
  size_t size = store_size(&t->weights) + store_size(&t->statistics) +
                store_size(&t->next_statistics) + store_size(&t->gradients.sums) +
                store_size(&t->gradients.addends);
  for (size_t i = 0; i < t->optimizer.state_count; i++) size += store_size(&t->optimizer.state[i]);
  return size;
}

/* The eval graph's weights are the training graph's, which are counted already. */
static void add_evaluator(const ol_trainer *evaluator, orlop_memory_usage *usage) {
  orlop_memory_usage more;
  ol_account_usage(evaluator->engine.account, &more);
  usage->copies += more.copies;
  usage->shared_copies += more.shared_copies;
  usage->workspaces += more.workspaces;
  usage->programs += more.programs;
}

orlop_status *orlop_trainer_memory_usage(const orlop_trainer *trainer, orlop_memory_usage *usage) {
  OL_REQUIRE(trainer);
  orlop_memory_usage whole;
  OL_READ_SIZED(usage, whole, training);
  ol_account_usage(trainer->engine.account, &whole);
  const ol_artifacts *artifacts = trainer->artifacts;
  if (artifacts && artifacts->evaluator) add_evaluator(artifacts->evaluator, &whole);
  whole.training = training_size(trainer);
  memcpy(usage, &whole, OL_MIN(whole.size, sizeof whole));
  return NULL;
}

void orlop_trainer_trim(orlop_trainer *trainer) {
  if (!trainer) return;
  ol_cache_clear(&trainer->programs);
  ol_account_trim(trainer->engine.account);
  ol_device_trim(trainer->engine.device);
  if (trainer->artifacts) orlop_trainer_trim(trainer->artifacts->evaluator);
}
