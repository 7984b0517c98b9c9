#include "timing/placement.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/results.h"
#include "models/probe.h"
#include "timing/workload.h"

/* What a profile calls these. */
#define LABELS_NAME "labels"
#define UPDATE_NAME "optimizer_step"

typedef struct {
  orlop_profile_entry *entries;
  size_t count;
  uint64_t calls;
  double bytes;
} group;

typedef struct {
  group on_device, on_cpu;
  group own_copies; /* of inputs and outputs, which every run has */
  group fallback_copies;
} placement;

/* ---- Telling copies apart ---- */

static bool is_upload(const orlop_profile_entry *entry) {
  return is_same_text(entry->op_type, "MemcpyFromHost") && is_same_text(entry->kernel, "Upload");
}

static bool is_download(const orlop_profile_entry *entry) {
  return is_same_text(entry->op_type, "MemcpyToHost") && is_same_text(entry->kernel, "Download");
}

static bool only_renames(const orlop_node *node) {
  static const char *const views[] = {"Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"};
  return node && is_among(orlop_node_op_type(node), views, COUNT(views));
}

/* A copy goes by any of the names that its elements have; this is the first of them. */
static const char *first_name(const orlop_model *model, const char *value) {
  for (const orlop_node *node; only_renames(node = producer_of(model, value));)
    value = orlop_node_input(node, 0);
  return value;
}

static bool is_fed(const workload *w, const char *value) {
  value = first_name(w->model, value);
  for (size_t i = 0; i < w->inputs.count; i++) {
    if (is_same_text(w->inputs.names[i], value)) return true;
  }
  return w->trainer && is_same_text(value, LABELS_NAME) && !producer_of(w->model, value);
}

static bool is_output(const orlop_model *model, const char *value) {
  value = first_name(model, value);
  for (size_t i = 0; i < orlop_model_output_count(model); i++) {
    const char *output = orlop_value_name(orlop_model_output(model, i));
    if (is_same_text(first_name(model, output), value)) return true;
  }
  return false;
}

/* A step returns only its loss: one number, from the model or from the trainer's own nodes. */
static bool is_returned(const workload *w, const orlop_profile_entry *copy) {
  if (!w->trainer) return is_output(w->model, copy->name);
  return copy->bytes <= sizeof(double) &&
         (is_output(w->model, copy->name) || !producer_of(w->model, copy->name));
}

/* ---- Reading the profile ---- */

static void add_entry(group *g, orlop_profile_entry entry) {
  g->entries = room_for_one_more(g->entries, g->count, sizeof entry);
  g->entries[g->count++] = entry;
  g->calls += entry.calls;
  g->bytes += (double)entry.calls * entry.bytes;
}

static placement read_placement(const orlop_profile *record, const workload *w) {
  placement p = {0};
  group copies = {0};
  for (size_t i = 0; i < orlop_profile_entry_count(record); i++) {
    orlop_profile_entry entry = {.size = sizeof entry};
    check(orlop_profile_read_entry(record, i, &entry));
    if (entry.calls == 0 || is_same_text(entry.kernel, UPDATE_NAME)) continue;
    if (is_upload(&entry) || is_download(&entry)) {
      add_entry(&copies, entry);
    } else {
      add_entry(is_same_text(entry.device, "cpu") ? &p.on_cpu : &p.on_device, entry);
    }
  }
  for (size_t i = 0; i < copies.count; i++) {
    const orlop_profile_entry *copy = &copies.entries[i];
    bool is_own = is_upload(copy) ? is_fed(w, copy->name) : is_returned(w, copy);
    add_entry(is_own || !p.on_cpu.count ? &p.own_copies : &p.fallback_copies, *copy);
  }
  free(copies.entries);
  return p;
}

/* ---- Printing ---- */

static void print_on_cpu(const group *g) {
  say_field("on the CPU", "%" PRIu64 " kernel%s\n", g->calls, plural(g->calls));
  results_open_list("on_cpu");
  for (size_t i = 0; i < g->count; i++) {
    const orlop_profile_entry *entry = &g->entries[i];
    say_field("", "%5" PRIu64 " %s '%s'", entry->calls, entry->op_type, entry->name);
    if (!is_same_text(entry->kernel, entry->op_type)) say(" (%s)", entry->kernel);
    say("\n");
    results_open_object(NULL);
    put_text("name", entry->name);
    put_text("type", entry->op_type);
    put_text("kernel", entry->kernel);
    put_integer("calls", (int64_t)entry->calls);
    results_close();
  }
  results_close();
}

static void print_copies(const group *g, const char *cause, const char *key) {
  say_field("copies", "%" PRIu64 " %s", g->calls, cause);
  say_size(", ", g->bytes);
  say("\n");
  results_open_list(key);
  for (size_t i = 0; i < g->count; i++) {
    const orlop_profile_entry *copy = &g->entries[i];
    const char *direction = is_upload(copy) ? "upload" : "download";
    double bytes = (double)copy->calls * copy->bytes;
    say_field("", "%5" PRIu64 " %s%s of '%s'", copy->calls, direction, plural(copy->calls),
              copy->name);
    say_size(", ", bytes);
    say("\n");
    results_open_object(NULL);
    put_text("name", copy->name);
    put_text("direction", direction);
    put_integer("calls", (int64_t)copy->calls);
    put_integer("bytes", (int64_t)bytes);
    results_close();
  }
  results_close();
}

void print_placement(const options *given) {
  options recording = *given;
  check(orlop_profile_create(&recording.profile));
  workload w = workload_open(&recording);
  workload_run(&w); /* this one moves the weights too */
  orlop_profile_clear(recording.profile);
  workload_run(&w);

  placement p = read_placement(recording.profile, &w);
  say_field("on it", "%" PRIu64 " kernel%s in each %s\n", p.on_device.calls,
            plural(p.on_device.calls), workload_noun(&w));
  put_integer("kernels_on_device", (int64_t)p.on_device.calls);
  print_on_cpu(&p.on_cpu);
  print_copies(&p.fallback_copies, "because of the CPU's kernels", "fallback_copies");
  print_copies(&p.own_copies, "of inputs and outputs", "input_output_copies");

  free(p.on_device.entries);
  free(p.on_cpu.entries);
  free(p.own_copies.entries);
  free(p.fallback_copies.entries);
  workload_release(&w);
  orlop_profile_release(recording.profile);
}
