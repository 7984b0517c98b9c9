/* NVRTC: the host's C++ compiler makes a shared library of the source that it is given. */
#include <nvrtc.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in.h"

#define LANGUAGE STAND_IN_FOLDER "/device_language.h"

static const int architectures[] = {75, 80, 86, 89, 90, 100, 120};

enum { ARCHITECTURE_COUNT = sizeof architectures / sizeof *architectures };

struct _nvrtcProgram {
  object base;
  char source_path[sizeof TEMPORARY_PATH];
  image_header *image; /* NULL until it is compiled */
};

/* Orlop keeps binaries by this version. So the real ones stay apart, and stale ones unused. */
nvrtcResult nvrtcVersion(int *major, int *minor) {
  CALL(NVRTC_ERROR_INTERNAL_ERROR);
  struct stat library;
  REQUIRE(stat(STAND_IN_LIBRARY, &library) == 0);
  *major = 0;
  *minor = (int)library.st_mtime;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
  CALL(NVRTC_ERROR_INTERNAL_ERROR);
  *count = ARCHITECTURE_COUNT;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supported) {
  CALL(NVRTC_ERROR_INTERNAL_ERROR);
  memcpy(supported, architectures, sizeof architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int header_count, const char *const *headers,
                               const char *const *header_names) {
  CALL(NVRTC_ERROR_OUT_OF_MEMORY);
  REQUIRE(header_count == 0);
  *program = create("program", sizeof **program);
  memcpy((*program)->source_path, TEMPORARY_PATH, sizeof TEMPORARY_PATH);
  int file = mkstemp((*program)->source_path);
  REQUIRE(file >= 0);
  dprintf(file, "%s\n", source);
  const char *const opening = "\nKERNEL(";
  for (const char *at = strstr(source, opening); at; at = strstr(at, opening)) {
    at += strlen(opening);
    dprintf(file, "STAND_IN_ENTRY(%.*s)\n", (int)strcspn(at, ","), at);
  }
  close(file);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
  CALL(NVRTC_ERROR_INTERNAL_ERROR);
  destroy(*program, "program");
  unlink((*program)->source_path);
  free((*program)->image);
  return NVRTC_SUCCESS;
}

/* The real NVRTC judges the other options, in test_nvrtc.c. */
static image_header find_target(int count, const char *const *options) {
  for (int i = 0; i < count; i++) {
    for (int known = 0; known < 2 * ARCHITECTURE_COUNT; known++) {
      image_header target = {.architecture = architectures[known / 2], .is_ptx = known % 2};
      char option[48];
      snprintf(option, sizeof option, "--gpu-architecture=%s_%d", target.is_ptx ? "compute" : "sm",
               target.architecture);
      if (strcmp(option, options[i]) == 0) return target;
    }
  }
  broken("no option names a supported architecture");
}

/* A misaligned access is an error on a GPU, so here it traps. */
static bool run_compiler(char *source, char *library) {
  char language[] = LANGUAGE;
  // clang-format off
  char *command[] = {
      "c++", "-std=c++17", "-O1", "-w", "-pipe", "-shared", "-fPIC", "-fvisibility=hidden",
      "-fno-exceptions", "-fno-strict-aliasing", "-ffp-contract=off", "-fsanitize=alignment",
      "-fsanitize-undefined-trap-on-error", "-nostdlib", "-include", language, "-o", library,
      "-x", "c++", source, NULL};
  // clang-format on
  pid_t compiler;
  int status;
  if (posix_spawnp(&compiler, command[0], NULL, NULL, command, environ) != 0)
    broken("the stand-in needs a C++ compiler, as `%s`", command[0]);
  return waitpid(compiler, &status, 0) == compiler && status == 0;
}

static image_header *read_image(const char *path, image_header header) {
  struct stat about;
  FILE *file = fopen(path, "rb");
  REQUIRE(file && fstat(fileno(file), &about) == 0);
  header.library_size = (size_t)about.st_size;
  image_header *image = zeroed(sizeof header + header.library_size);
  *image = header;
  REQUIRE(fread(image + 1, header.library_size, 1, file) == 1);
  fclose(file);
  return image;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  CALL(NVRTC_ERROR_COMPILATION);
  require_live(program, "program");
  image_header target = find_target(count, options);
  char path[sizeof program->source_path + sizeof ".so"];
  snprintf(path, sizeof path, "%s.so", program->source_path);
  if (!run_compiler(program->source_path, path)) return NVRTC_ERROR_COMPILATION;
  program->image = read_image(path, target);
  unlink(path);
  return NVRTC_SUCCESS;
}

static const char log_text[] = "the compiler's messages went to stderr";

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
  *size = sizeof log_text;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
  memcpy(log, log_text, sizeof log_text);
  return NVRTC_SUCCESS;
}

static size_t image_size(nvrtcProgram program, bool is_ptx) {
  require_live(program, "program");
  REQUIRE(program->image && program->image->is_ptx == is_ptx);
  return sizeof *program->image + program->image->library_size;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
  CALL(NVRTC_ERROR_INTERNAL_ERROR);
  *size = image_size(program, false);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
  CALL(NVRTC_ERROR_INTERNAL_ERROR);
  memcpy(cubin, program->image, image_size(program, false));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
  CALL(NVRTC_ERROR_INTERNAL_ERROR);
  *size = image_size(program, true);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx) {
  CALL(NVRTC_ERROR_INTERNAL_ERROR);
  memcpy(ptx, program->image, image_size(program, true));
  return NVRTC_SUCCESS;
}
