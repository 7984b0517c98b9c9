#include "train/pass/reducer.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define DEFAULT_BUCKET_SIZE ((size_t)1 << 20)

enum { LOSS, FAILURES, TRAILING_NUMBERS };

typedef struct {
  size_t first_reader, weight;
} place;

static int latest_first(const void *left, const void *right) {
  const place *a = left, *b = right;
  if (a->first_reader != b->first_reader) return a->first_reader > b->first_reader ? -1 : 1;
  return a->weight > b->weight ? -1 : 1;
}

/* A gradient is complete once the backward pass is through the weight's first reader. */
static ol_status order_weights(const ol_trainer *t, size_t *order) {
  const ol_graph *graph = t->engine.model->graph;
  const ol_value_list *weights = &t->selection.parameters;
  size_t *first_readers = ol_alloc(graph->values.count, sizeof(size_t));
  place *places = first_readers ? ol_alloc(weights->count, sizeof(place)) : NULL;
  if (places) {
    size_t position = SIZE_MAX;
    for (const ol_node *node = graph->last; node; node = node->previous, position--) {
      for (size_t i = 0; i < node->input_count; i++) {
        if (node->in[i]) first_readers[node->in[i]->id] = position;
      }
    }
    for (size_t i = 0; i < weights->count; i++) {
      places[i] = (place){first_readers[weights->items[i]->id], i};
    }
    qsort(places, weights->count, sizeof *places, latest_first);
    for (size_t i = 0; i < weights->count; i++) order[i] = places[i].weight;
  }
  ol_status status = places ? NULL : ol_out_of_memory();
  ol_free(places);
  ol_free(first_readers);
  return status;
}

/* With a share of 0, not even a NaN gets through. */
static void copy_in(ol_reducer *r, const float *from, size_t count) {
  float *to = (float *)r->numbers->data + r->copied;
  const float share = r->share;
  if (from && share > 0) {
    for (size_t i = 0; i < count; i++) to[i] = from[i] * share;
  } else {
    memset(to, 0, count * sizeof(float));
  }
  r->copied += count;
}

static void start_bucket(ol_reducer *r) {
  float *bucket = (float *)r->numbers->data + r->started;
  if (!r->transport_error) {
    r->transport_error = r->transport.start(r->transport.user, bucket, r->copied - r->started);
  }
  r->started = r->copied;
}

static void copy_next_weight(ol_reducer *r, const ol_store *layout, bool has_failed) {
  const ol_tensor *gradient = layout->tensors[r->order[r->weights_copied++]];
  copy_in(r, has_failed ? NULL : gradient->data, ol_type_count(&gradient->type));
  if ((r->copied - r->started) * sizeof(float) >= r->transport.bucket_size) start_bucket(r);
}

static int by_address(const void *data, const void *item) {
  uintptr_t a = (uintptr_t)data, b = (uintptr_t)(*(ol_tensor *const *)item)->data;
  return (a > b) - (a < b);
}

static void on_result(ol_listener *self, const void *data) {
  ol_reducer *r = (ol_reducer *)self;
  const ol_store *store = r->gradients;
  ol_tensor *const *found = (ol_tensor *const *)bsearch(
      data, (const void *)store->tensors, store->count, sizeof(ol_tensor *), by_address);
  if (!found) return;
  r->is_ready[found - store->tensors] = true;
  while (r->weights_copied < store->count && r->is_ready[r->order[r->weights_copied]]) {
    copy_next_weight(r, store, /*has_failed=*/false);
  }
}

static size_t statistics_count(const ol_trainer *t) {
  return t->next_statistics.buffer->size / sizeof(float);
}

ol_status ol_reducer_create(const ol_trainer *t, const orlop_reduction *transport,
                            ol_reducer **reducer) {
  *reducer = NULL;
  ol_reducer *r = ol_alloc(1, sizeof *r);
  if (!r) return ol_out_of_memory();
  *r = (ol_reducer){{on_result}, *transport, 1 / (float)transport->ranks};
  if (!transport->bucket_size) r->transport.bucket_size = DEFAULT_BUCKET_SIZE;
  r->order = ol_alloc(t->weights.count, sizeof(size_t));
  r->is_ready = ol_alloc(t->weights.count, sizeof(bool));
  size_t count =
      ol_count_elements(&t->selection.parameters) + statistics_count(t) + TRAILING_NUMBERS;
  ol_status status = r->order && r->is_ready ? order_weights(t, r->order) : ol_out_of_memory();
  if (!status) status = ol_buffer_create(count * sizeof(float), &r->numbers);
  if (status) {
    ol_reducer_destroy(r);
    return status;
  }
  *reducer = r;
  return NULL;
}

void ol_reducer_destroy(ol_reducer *r) {
  if (!r) return;
  ol_buffer_release(r->numbers);
  ol_free(r->is_ready);
  ol_free(r->order);
  ol_free(r);
}

void ol_begin_reduction(ol_trainer *t, const ol_store *gradients) {
  if (!t->reducer) return;
  t->reducer->gradients = gradients;
  if (!t->engine.device) t->engine.listener = &t->reducer->listener;
}

static void copy_back(const ol_reducer *r, ol_pass *pass) {
  const float *from = r->numbers->data;
  for (size_t i = 0; i < pass->gradients->count; i++) {
    ol_tensor *gradient = pass->gradients->tensors[r->order[i]];
    memcpy(gradient->data, from, ol_type_size(&gradient->type));
    from += ol_type_count(&gradient->type);
  }
  const ol_buffer *statistics = pass->trainer->next_statistics.buffer;
  memcpy(statistics->data, from, statistics->size);
  pass->summed_loss = from + statistics_count(pass->trainer) + LOSS;
}

ol_status ol_finish_reduction(ol_trainer *t, ol_pass *pass, ol_status status) {
  ol_reducer *r = t->reducer;
  if (!r) return status;
  t->engine.listener = NULL;
  if (!status) status = ol_buffer_reclaim(pass->gradients->buffer);
  if (!status) status = ol_buffer_reclaim(t->next_statistics.buffer);
  while (r->weights_copied < t->weights.count) {
    copy_next_weight(r, status ? &t->weights : pass->gradients, status != NULL);
  }
  bool has_statistics = !status && pass->updates_statistics;
  copy_in(r, has_statistics ? t->next_statistics.buffer->data : NULL, statistics_count(t));
  float *trailing = (float *)r->numbers->data + r->copied;
  copy_in(r, status ? NULL : (const float[TRAILING_NUMBERS]){ol_pass_loss(pass)}, TRAILING_NUMBERS);
  trailing[FAILURES] = status ? 1.0f : 0.0f;
  start_bucket(r);
  int error = r->transport_error ? r->transport_error : r->transport.wait(r->transport.user);

  memset(r->is_ready, 0, t->weights.count * sizeof(bool));
  r->weights_copied = r->copied = r->started = 0;
  r->transport_error = 0;
  if (status) return status;
  if (error) return ol_error(ORLOP_IO_ERROR, "summing over the processes failed with %d", error);
  if (trailing[FAILURES] != 0)
    return ol_error(ORLOP_CANCELLED, "another process failed on its batch");
  copy_back(r, pass);
  return NULL;
}
