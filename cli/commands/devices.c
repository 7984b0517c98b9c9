#include <stdlib.h>

#include "base/console.h"
#include "base/format.h"
#include "base/results.h"
#include "commands/commands.h"

static void list_device(const char *name, const char *description) {
  say_field(name, "%s\n", description);
  results_open_object(NULL);
  put_text("name", name);
  put_bool("available", true);
  put_text("description", description);
  results_close();
}

/* Takes the status. */
static void list_problem(const char *name, orlop_status *status) {
  char *problem = take_message(status);
  say_field(name, "%s\n", problem);
  results_open_object(NULL);
  put_text("name", name);
  put_bool("available", false);
  put_text("problem", problem);
  results_close();
  free(problem);
}

static void list_kind(const char *kind) {
  size_t count;
  orlop_status *absence = orlop_device_count(kind, &count);
  if (absence) {
    list_problem(kind, absence);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    char *name = format_text("%s:%zu", kind, i);
    orlop_device *device;
    orlop_status *status = orlop_device_open(name, NULL, &device);
    if (status) {
      list_problem(name, status);
    } else {
      list_device(name, orlop_device_description(device));
      orlop_device_release(device);
    }
    free(name);
  }
}

static void devices(const options *given) {
  const char *isa;
  check(orlop_isa(&isa));
  results_open_list("devices");
  list_device("cpu", isa);
  for (size_t i = 0; orlop_device_kind(i); i++) list_kind(orlop_device_kind(i));
  results_close();
}

const command devices_command = {
    .id = DEVICES,
    .name = "devices",
    .summary = "List what --device can name, or say what is missing",
    .usage = "[FLAGS]",
    .details = "'orlop info MODEL --device NAME' shows how much of a model runs there.\n",
    .examples = "  orlop devices\n",
    .run = devices,
    .operand = ""};
