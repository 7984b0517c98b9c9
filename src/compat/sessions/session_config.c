/* The config entries of OrtSessionOptions. Any key is kept, as plug-ins read their own. */
#include "compat/sessions/option_fields.h"
#include "compat/sessions/session.h"

const char *ol_ort_config_entry(const OrtSessionOptions *options, const char *key) {
  return options ? ol_ort_pairs_get(options->config, key) : NULL;
}

ol_status ol_ort_configure(OrtKeyValuePairs *config, const char *key, const char *value) {
  OL_REQUIRE(key);
  OL_REQUIRE(value);
  if (!*key) return ol_error(ORLOP_INVALID_ARGUMENT, "the key of a config entry is empty");
  return ol_ort_pairs_set(config, key, value);
}

static ol_status AddSessionConfigEntry(OrtSessionOptions *options, const char *key,
                                       const char *value) {
  OL_REQUIRE(options);
  return ol_ort_configure(options->config, key, value);
}

static ol_status HasSessionConfigEntry(const OrtSessionOptions *options, const char *key,
                                       int *is_there) {
  OL_REQUIRE_RESULT(is_there);
  OL_REQUIRE(options);
  OL_REQUIRE(key);
  *is_there = ol_ort_config_entry(options, key) != NULL;
  return NULL;
}

static ol_status GetSessionConfigEntry(const OrtSessionOptions *options, const char *key,
                                       char *buffer, size_t *size) {
  OL_REQUIRE(options);
  OL_REQUIRE(key);
  OL_REQUIRE(size);
  const char *value = ol_ort_config_entry(options, key);
  if (!value) return ol_error(ORLOP_INVALID_ARGUMENT, "there is no config entry '%s'", key);
  size_t room = *size;
  *size = strlen(value) + 1;
  if (!buffer) return NULL;
  if (room < *size) {
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "the config entry '%s' needs %zu bytes, but is given %zu", key, *size, room);
  }
  memcpy(buffer, value, *size);
  return NULL;
}

static ol_status GetSessionOptionsConfigEntries(const OrtSessionOptions *options,
                                                OrtKeyValuePairs **entries) {
  OL_REQUIRE_RESULT(entries);
  OL_REQUIRE(options);
  const OrtKeyValuePairs *config = options->config;
  ol_status status = ol_ort_pairs_create(entries);
  if (!status)
    status = ol_ort_pairs_set_each(*entries, config->keys, config->values, config->count);
  if (status) {
    ol_ort_pairs_release(*entries);
    *entries = NULL;
  }
  return status;
}

const ol_ort_entry ol_ort_session_config_slots[] = {
    OL_SLOT(AddSessionConfigEntry),
    OL_SLOT(HasSessionConfigEntry),
    OL_SLOT(GetSessionConfigEntry),
    OL_SLOT(GetSessionOptionsConfigEntries),
    {0},
};
