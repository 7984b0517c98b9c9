/* Walks the tables slot by slot, as a client that copies them does. */
#include <dlfcn.h>

#include "client.h"

typedef OrtStatus *slot_fn(void *, void *, void *, void *, void *, void *, void *, void *, void *,
                           void *, void *, void *);

static slot_fn *const *table_named(const char *name) {
  if (strcmp(name, "compile") == 0) return (slot_fn *const *)api->GetCompileApi();
  if (strcmp(name, "interop") == 0) return (slot_fn *const *)api->GetInteropApi();
  return (slot_fn *const *)api;
}

/* Arguments: how many slots. Prints how many of them are filled, for each version that is served.
 */
static void filled(char **arguments) {
  slot_fn *const *table;
  for (uint32_t version = 1; (table = (const void *)OrtGetApiBase()->GetApi(version)); version++) {
    int count = 0;
    for (int i = 0; i < strtol(arguments[0], NULL, 10); i++) count += table[i] != NULL;
    printf("%d\n", count);
  }
}

/* Arguments: a table, and slots of it. Calls each with nothing but zeros. */
static void call_with_zeros(char **arguments, bool gives_status) {
  slot_fn *const *table = table_named(arguments[0]);
  for (char **slot = arguments + 1; *slot; slot++) {
    fprintf(stderr, "slot %s\n", *slot);
    OrtStatus *status = table[strtol(*slot, NULL, 10)](0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    if (!gives_status) status = NULL;
    printf("%d %s\n", status ? api->GetErrorCode(status) : 0,
           status ? api->GetErrorMessage(status) : "");
    api->ReleaseStatus(status);
  }
}

static void status_slots(char **arguments) {
  call_with_zeros(arguments, true);
}

static void other_slots(char **arguments) {
  call_with_zeros(arguments, false);
}

/* Arguments: a library to load first, and versions. Prints which training table each one gets. */
static void training_layouts(char **arguments) {
  void *library = dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL);
  if (!library) exit(1);
  for (char **version = arguments + 1; *version; version++) {
    const OrtTrainingApi *table = api->GetTrainingApi(strtoul(*version, NULL, 10));
    puts(table == api->GetTrainingApi(19) ? "released" : "preview");
  }
  dlclose(library);
}

int main(int argc, char **argv) {
  const scenario scenarios[] = {{"filled", filled},
                                {"status_slots", status_slots},
                                {"other_slots", other_slots},
                                {"training_layouts", training_layouts}};
  return run_scenario(scenarios, COUNT(scenarios), argc, argv);
}
