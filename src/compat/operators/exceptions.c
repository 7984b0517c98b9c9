/* A `catch (...)` written in C, by the Itanium C++ ABI's chapter on exceptions, so that the library
 * links no C++ runtime.
 *
 * The thrower's unwinder asks each frame's personality routine twice: whether it has a handler, and
 * then, with all the frames below it destroyed, to enter that handler. One frame here has a routine
 * of its own, which says yes to the first and answers the second with a longjmp. */
#include "compat/operators/exceptions.h"

#if defined(__ELF__) && defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(__LP64__) && \
    (defined(__x86_64__) || defined(__aarch64__))

#include <setjmp.h>
#include <unwind.h>

#include "base/library.h"

typedef struct _Unwind_Exception unwind_header;

/* A std::type_info. Only that of a class with one plain base class has the last field. */
typedef struct type_info {
  const struct type_info *const *vtable;
  const char *name;
  const struct type_info *base;
} type_info;

/* What lies before a thrown object. */
typedef struct {
  const type_info *type;
  void *destructor, *unexpected_handler, *terminate_handler, *next;
  int handler_count, handler_switch;
  void *action, *language_data, *landing_pad, *adjusted_object;
  unwind_header unwind;
} cxx_header;

/* A std::exception. */
typedef struct standard_exception {
  const struct {
    void *destructors[2];
    const char *(*what)(const struct standard_exception *self);
  } *vtable;
} standard_exception;

typedef struct handler {
  jmp_buf entry;
  unwind_header *volatile caught;
  struct handler *outer;
} handler;

static _Thread_local handler *innermost;

/* An exception's class is four letters for its vendor, "C++", and a byte that is 0 unless it only
 * refers to another one, as after std::rethrow_exception. */
static bool is_cxx(uint64_t exception_class) {
  return (exception_class >> 8 & 0xFFFFFF) == ('C' << 16 | '+' << 8 | '+');
}

static bool holds_its_object(const unwind_header *exception) {
  return (exception->exception_class & 0xFF) == 0;
}

_Unwind_Reason_Code ol_ort_personality(int version, _Unwind_Action actions,
                                       _Unwind_Exception_Class exception_class,
                                       unwind_header *exception, struct _Unwind_Context *frame);

/* Threads that are cancelled, and other languages' exceptions, pass. */
__attribute__((used)) _Unwind_Reason_Code
ol_ort_personality(int version, _Unwind_Action actions, _Unwind_Exception_Class exception_class,
                   unwind_header *exception, struct _Unwind_Context *frame) {
  if ((actions & _UA_FORCE_UNWIND) || !is_cxx(exception_class)) return _URC_CONTINUE_UNWIND;
  if (actions & _UA_SEARCH_PHASE) return _URC_HANDLER_FOUND;
  innermost->caught = exception;
  longjmp(innermost->entry, 1);
}

/* The directive names the routine by a 32-bit offset. Standing last, it also rules out a tail call,
 * which would take this frame off the stack. */
__attribute__((noinline)) static ol_status call_in_catching_frame(ol_ort_guarded_fn *function,
                                                                  void *context) {
  ol_status status = function(context);
  __asm__ volatile(".cfi_personality 0x1b, ol_ort_personality" ::: "memory");
  return status;
}

static bool is_standard(const type_info *type) {
  while (strcmp(type->name, "St9exception") != 0) {
    const type_info *kind = type->vtable[-1];
    if (strcmp(kind->name, "N10__cxxabiv120__si_class_type_infoE") != 0) return false;
    type = type->base;
  }
  return true;
}

static ol_status describe(const unwind_header *exception, OrtErrorCode code) {
  if (!holds_its_object(exception)) return ol_ort_error(code, "it rethrew a C++ exception");
  const cxx_header *header = (const cxx_header *)(exception + 1) - 1;
  if (!is_standard(header->type)) {
    return ol_ort_error(code, "it threw a C++ exception of the type '%s'", header->type->name);
  }
  const standard_exception *object = (const standard_exception *)(exception + 1);
  return ol_ort_error(code, "it threw a C++ exception: %s", object->vtable->what(object));
}

/* A function of the very C++ runtime that threw, or NULL if that hides its symbols. */
static ol_library_fn *own_function(ol_library *runtime, const char *name) {
  ol_library_fn *function = runtime ? ol_library_function(runtime, name) : NULL;
  ol_library *home = function ? ol_library_pin((const void *)function) : NULL;
  ol_library_close(home);
  return home == runtime ? function : NULL;
}

/* An empty catch block also corrects the runtime's count of uncaught exceptions. */
static void dispose_of(unwind_header *exception) {
  ol_library *runtime = ol_library_pin((const void *)exception->exception_cleanup);
  ol_library_fn *begin_catch = own_function(runtime, "__cxa_begin_catch");
  ol_library_fn *end_catch = own_function(runtime, "__cxa_end_catch");
  if (begin_catch && end_catch) {
    ((void *(*)(void *))begin_catch)(exception);
    end_catch();
  } else if (exception->exception_cleanup) {
    exception->exception_cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, exception);
  }
  ol_library_close(runtime);
}

ol_status ol_ort_guard(ol_ort_guarded_fn *function, void *context, OrtErrorCode if_thrown) {
  handler here = {.outer = innermost};
  innermost = &here;
  if (setjmp(here.entry) == 0) {
    ol_status status = call_in_catching_frame(function, context);
    innermost = here.outer;
    return status;
  }
  innermost = here.outer;
  ol_status status = describe(here.caught, if_thrown);
  dispose_of(here.caught);
  return status;
}

#else

ol_status ol_ort_guard(ol_ort_guarded_fn *function, void *context, OrtErrorCode if_thrown) {
  return function(context);
}

#endif
