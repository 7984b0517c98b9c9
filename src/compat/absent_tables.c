/* OrtCompileApi and OrtInteropApi. Orlop has neither, but clients take for granted that the tables
 * exist: C# binds the first one as it starts. */
#include "base/thread.h"
#include "compat/table.h"

/* With room for the slots of later versions. */
#define TABLE_SIZE 64

/* clang-format off */
#define COMPILE_SLOTS(STATUS, RELEASE) \
  RELEASE(ReleaseModelCompilationOptions) \
  STATUS(CreateModelCompilationOptionsFromSessionOptions) \
  STATUS(ModelCompilationOptions_SetInputModelPath) \
  STATUS(ModelCompilationOptions_SetInputModelFromBuffer) \
  STATUS(ModelCompilationOptions_SetOutputModelPath) \
  STATUS(ModelCompilationOptions_SetOutputModelExternalInitializersFile) \
  STATUS(ModelCompilationOptions_SetOutputModelBuffer) \
  STATUS(ModelCompilationOptions_SetEpContextEmbedMode) \
  STATUS(CompileModel) \
  STATUS(ModelCompilationOptions_SetFlags) \
  STATUS(ModelCompilationOptions_SetEpContextBinaryInformation) \
  STATUS(ModelCompilationOptions_SetGraphOptimizationLevel) \
  STATUS(ModelCompilationOptions_SetOutputModelWriteFunc) \
  STATUS(ModelCompilationOptions_SetOutputModelGetInitializerLocationFunc) \
  STATUS(ModelCompilationOptions_SetInputModel) \
  STATUS(ModelCompilationOptions_SetWeightlessEnabled)

#define INTEROP_SLOTS(STATUS, RELEASE) \
  STATUS(CreateExternalResourceImporterForDevice) \
  RELEASE(ReleaseExternalResourceImporter) \
  STATUS(CanImportMemory) \
  STATUS(ImportMemory) \
  RELEASE(ReleaseExternalMemoryHandle) \
  STATUS(CreateTensorFromMemory) \
  STATUS(CanImportSemaphore) \
  STATUS(ImportSemaphore) \
  RELEASE(ReleaseExternalSemaphoreHandle) \
  STATUS(WaitSemaphore) \
  STATUS(SignalSemaphore) \
  STATUS(InitGraphicsInteropForEpDevice) \
  STATUS(DeinitGraphicsInteropForEpDevice)
/* clang-format on */

#define DEFINE_STATUS(name)     \
  static ol_status name(void) { \
    return ol_ort_lacks(#name); \
  }
#define DEFINE_RELEASE(name) \
  static void name(void) {}
#define LIST(name) (ol_ort_fn *)(name),

COMPILE_SLOTS(DEFINE_STATUS, DEFINE_RELEASE)
INTEROP_SLOTS(DEFINE_STATUS, DEFINE_RELEASE)

static ol_ort_fn *compile_table[TABLE_SIZE] = {COMPILE_SLOTS(LIST, LIST)};
static ol_ort_fn *interop_table[TABLE_SIZE] = {INTEROP_SLOTS(LIST, LIST)};

static ol_once_flag once = OL_ONCE_INITIALIZER;

static void pad_tables(void) {
  ol_ort_pad_table(compile_table, TABLE_SIZE);
  ol_ort_pad_table(interop_table, TABLE_SIZE);
}

static ol_ort_fn *const *GetCompileApi(void) {
  ol_once(&once, pad_tables);
  return compile_table;
}

static ol_ort_fn *const *GetInteropApi(void) {
  ol_once(&once, pad_tables);
  return interop_table;
}

const ol_ort_entry ol_ort_absent_table_slots[] = {
    OL_SLOT(GetCompileApi),
    OL_SLOT(GetInteropApi),
    {0},
};
