#include "models/device.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/results.h"
#include "mpi/cluster.h"

static bool is_kind(const char *name) {
  for (size_t i = 0; orlop_device_kind(i); i++) {
    if (is_same_text(name, orlop_device_kind(i))) return true;
  }
  return false;
}

static char *name_for_rank(const char *name) {
  if (!is_kind(name)) return format_text("%s", name);
  size_t count;
  check(orlop_device_count(name, &count));
  return format_text("%s:%zu", name, cluster_local_rank() % count);
}

orlop_device *open_device(const options *given) {
  const char *asked = given->device_name ? given->device_name : "cpu";
  if (given->tf32 && strncmp(asked, "cuda", strlen("cuda")) != 0)
    fail_usage(given->command, "--tf32 needs --device cuda");
  if (is_same_text(asked, "cpu")) return NULL;

  char *name = name_for_rank(asked);
  orlop_device_options settings = {sizeof settings, .allows_tf32 = given->tf32};
  orlop_device *device;
  orlop_status *status = orlop_device_open(name, &settings, &device);
  free(name);
  if (orlop_status_code(status) == ORLOP_INVALID_ARGUMENT) {
    orlop_status_free(status);
    fail_usage(given->command, "--device is cpu, cuda, cuda:N, opencl or opencl:N, not '%s'",
               asked);
  }
  check(status);
  return device;
}

void print_device(const options *given) {
  const orlop_device *device = given->device;
  put_text("device", device ? orlop_device_name(device) : "cpu");
  if (!device) return;
  say_field("device", "%s, %s%s\n", orlop_device_name(device), orlop_device_description(device),
            given->tf32 ? ", with TF32" : "");
}

void print_devices_of_ranks(const options *given) {
  if (!given->device) return;
  const char *own = orlop_device_name(given->device);
  int kind_length = (int)strcspn(own, ":");
  double *numbers = allocate(cluster_size(), sizeof *numbers);
  numbers[cluster_rank()] = strtod(own + kind_length + 1, NULL);
  cluster_sum(numbers, cluster_size());

  say_field("by rank", "%s", "");
  results_open_list("devices");
  for (size_t rank = 0; rank < cluster_size(); rank++) {
    char *name = format_text("%.*s:%.0f", kind_length, own, numbers[rank]);
    say("%s%s", rank ? ", " : "", name);
    put_text(NULL, name);
    free(name);
  }
  results_close();
  say("\n");
  free(numbers);
}

void print_threads(int threads) {
  const char *isa;
  check(orlop_isa(&isa));
  put_integer("threads", threads);
  put_text("isa", isa);
  say_field("threads", "%d (%s)\n", threads, isa);
}
