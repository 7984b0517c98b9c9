/* A domain keeps the libraries of its operators loaded, except the library that created it. That
 * one usually releases it in a static destructor, so each would keep the other for ever. Instead,
 * whatever uses the domain keeps its creator loaded. */
#include "compat/operators/domain.h"

#include "base/memory.h"
#include "compat/operators/plugin.h"

typedef struct {
  atomic_size_t references;
  ol_arena arena;
  const char *name;
  const void *creator; /* an address in the code that created it */
  bool needs_creator;
  OL_LIST(const OrtCustomOp *) ops;
  OL_LIST(ol_library *) libraries;
} OrtCustomOpDomain;

/* ---- Domains ---- */

static void ReleaseCustomOpDomain(OrtCustomOpDomain *domain) {
  if (!domain || atomic_fetch_sub(&domain->references, 1) != 1) return;
  for (size_t i = 0; i < domain->libraries.count; i++) ol_library_close(domain->libraries.items[i]);
  ol_arena_release(&domain->arena);
  ol_free(domain);
}

/* The system never unloads some C++ libraries. They release their domains as the process exits,
 * which may be after the client has closed Orlop. */
static void stay_loaded(void) {
  static atomic_flag stays = ATOMIC_FLAG_INIT;
  if (!atomic_flag_test_and_set(&stays)) (void)ol_library_pin(&stays);
}

static ol_status CreateCustomOpDomain(const char *name, OrtCustomOpDomain **domain) {
  OL_REQUIRE_RESULT(domain);
  OL_REQUIRE(name);
  stay_loaded();
  OrtCustomOpDomain *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  *made = (OrtCustomOpDomain){.references = 1, .creator = __builtin_return_address(0)};
  made->name = ol_arena_string(&made->arena, name);
  if (!made->name) {
    ReleaseCustomOpDomain(made);
    return ol_out_of_memory();
  }
  *domain = made;
  return NULL;
}

static ol_status keep_loaded(OrtCustomOpDomain *domain, const void *address) {
  ol_library *library = ol_library_pin(address);
  if (!library) return NULL;
  ol_library *creator = ol_library_pin(domain->creator);
  bool is_creator = library == creator;
  ol_library_close(creator);
  domain->needs_creator |= is_creator;
  if (!is_creator && OL_PUSH(&domain->arena, domain->libraries, library)) return NULL;
  ol_library_close(library);
  return is_creator ? NULL : ol_out_of_memory();
}

static ol_status CustomOpDomain_Add(OrtCustomOpDomain *domain, const OrtCustomOp *op) {
  OL_REQUIRE(domain);
  OL_REQUIRE(op);
  OL_TRY(keep_loaded(domain, op));
  OL_TRY(keep_loaded(domain, (const void *)op->GetName));
  return OL_PUSH(&domain->arena, domain->ops, op) ? NULL : ol_out_of_memory();
}

/* ---- What options hold ---- */

/* Either part may be NULL. */
typedef struct {
  ol_ort_operator_source base;
  atomic_size_t references;
  OrtCustomOpDomain *domain;
  ol_library *library;
} source;

static void retain_source(ol_ort_operator_source *self) {
  atomic_fetch_add(&((source *)self)->references, 1);
}

static void release_source(ol_ort_operator_source *self) {
  source *s = (source *)self;
  if (atomic_fetch_sub(&s->references, 1) != 1) return;
  ReleaseCustomOpDomain(s->domain);
  ol_library_close(s->library);
  ol_free(s);
}

static ol_status add_operators(orlop_plugin *plugin, const OrtCustomOpDomain *domain) {
  for (size_t i = 0; domain && i < domain->ops.count; i++) {
    OL_TRY(ol_ort_plugin_add(plugin, domain->name, domain->ops.items[i]));
  }
  return NULL;
}

ol_status ol_ort_plugin_of_options(const OrtSessionOptions *options, const OrtLogger *logger,
                                   orlop_plugin **plugin) {
  ol_status status = ol_ort_plugin_create(options, logger, plugin);
  for (size_t i = 0; !status && ol_ort_options_source(options, i); i++) {
    status = add_operators(*plugin, ((source *)ol_ort_options_source(options, i))->domain);
  }
  if (!status) return NULL;
  ol_plugin_release(*plugin);
  *plugin = NULL;
  return status;
}

static ol_status add_source(OrtSessionOptions *options, OrtCustomOpDomain *domain,
                            ol_library *library) {
  source *s = ol_alloc(1, sizeof *s);
  if (!s) {
    ol_library_close(library);
    return ol_out_of_memory();
  }
  *s = (source){{retain_source, release_source, ol_ort_plugin_of_options}, 1, domain, library};
  if (domain) atomic_fetch_add(&domain->references, 1);
  ol_status status = ol_ort_options_add_source(options, &s->base);
  release_source(&s->base);
  return status;
}

ol_status ol_ort_options_hold_library(OrtSessionOptions *options, ol_library *library) {
  return add_source(options, NULL, library);
}

static ol_status AddCustomOpDomain(OrtSessionOptions *options, OrtCustomOpDomain *domain) {
  OL_REQUIRE(options);
  OL_REQUIRE(domain);
  ol_library *creator = ol_library_pin(domain->creator);
  if (!creator && domain->needs_creator) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "the library that made the domain '%s' is unloaded",
                        domain->name);
  }
  return add_source(options, domain, creator);
}

const ol_ort_entry ol_ort_domain_slots[] = {
    OL_SLOT(CreateCustomOpDomain),
    OL_SLOT(CustomOpDomain_Add),
    OL_SLOT(AddCustomOpDomain),
    OL_SLOT(ReleaseCustomOpDomain),
    {0},
};
