#include "compat/environment/logger.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

#define SILENT (ORT_LOG_FATAL + 1)

struct OrtLogger {
  atomic_size_t references;
  int level;
  OrtLoggingFunction *function;
  void *user;
  char id[];
};

static void print(void *user, OrtLoggingLevel level, const char *category, const char *id,
                  const char *location, const char *message) {
  fprintf(stderr, "[%c:%s:%s, %s] %s\n", "VIWEF"[level], category, id, location, message);
}

ol_status ol_ort_check_log_level(int level) {
  if (level >= ORT_LOG_VERBOSE && level <= ORT_LOG_FATAL) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the level of logging is %d, but must be 0 to 4",
                      level);
}

ol_status ol_ort_logger_derive(const OrtLogger *base, const ol_ort_log_settings *changes,
                               OrtLogger **logger) {
  ol_ort_log_settings wanted = changes ? *changes : (ol_ort_log_settings){.level = -1};
  if (!wanted.id || !*wanted.id) wanted.id = base ? base->id : "";
  if (wanted.level < 0)
    wanted.level = base ? base->level : wanted.function ? ORT_LOG_WARNING : SILENT;
  if (!wanted.function) {
    wanted.function = base ? base->function : print;
    wanted.user = base ? base->user : NULL;
  }

  size_t id_size = strlen(wanted.id) + 1;
  OrtLogger *made = *logger = ol_alloc(1, sizeof(*made) + id_size);
  if (!made) return ol_out_of_memory();
  atomic_init(&made->references, 1);
  made->level = wanted.level;
  made->function = wanted.function;
  made->user = wanted.user;
  memcpy(made->id, wanted.id, id_size);
  return NULL;
}

OrtLogger *ol_ort_logger_retain(const OrtLogger *logger) {
  OrtLogger *counted = (OrtLogger *)logger;
  if (counted) atomic_fetch_add(&counted->references, 1);
  return counted;
}

void ol_ort_logger_release(OrtLogger *logger) {
  if (logger && atomic_fetch_sub(&logger->references, 1) == 1) ol_free(logger);
}

static void emit(const OrtLogger *logger, OrtLoggingLevel level, const char *location,
                 const char *message) {
  logger->function(logger->user, level, "onnxruntime", logger->id, location, message);
}

void ol_ort_log(const OrtLogger *logger, OrtLoggingLevel level, const char *format, ...) {
  if (!logger || (int)level < logger->level) return;
  va_list arguments;
  va_start(arguments, format);
  ol_status text = ol_verror(ORLOP_OK, format, arguments); /* says so itself if memory runs out */
  va_end(arguments);
  emit(logger, level, "Orlop", text->message);
  ol_status_free(text);
}

static ol_status Logger_LogMessage(const OrtLogger *logger, OrtLoggingLevel level,
                                   const char *message, const ORTCHAR_T *path, int line,
                                   const char *function) {
  OL_REQUIRE(logger);
  OL_REQUIRE(message);
  OL_REQUIRE(path);
  OL_REQUIRE(function);
  OL_TRY(ol_ort_check_log_level((int)level));
  if ((int)level < logger->level) return NULL;

  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  ol_text text = {0};
  char *location;
  ol_text_add(&text, "%s:%d %s", ol_path_name(utf8.text), line, function);
  OL_TRY(ol_text_take(&text, &location));
  emit(logger, level, location, message);
  ol_free(location);
  return NULL;
}

static ol_status Logger_GetLoggingSeverityLevel(const OrtLogger *logger, OrtLoggingLevel *level) {
  OL_REQUIRE(logger);
  OL_REQUIRE(level);
  *level = (OrtLoggingLevel)OL_MIN(logger->level, ORT_LOG_FATAL);
  return NULL;
}

const ol_ort_entry ol_ort_logger_slots[] = {
    OL_SLOT(Logger_LogMessage),
    OL_SLOT(Logger_GetLoggingSeverityLevel),
    {0},
};
