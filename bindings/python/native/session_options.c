/* The options of sessions and trainers, and the thread pools and profiles that they may name. */
#include "native.h"

#define POOL_CAPSULE "orlop.thread_pool"
#define PROFILE_CAPSULE "orlop.profile"

/* ---- Thread pools ---- */

static void pool_destroy(PyObject *capsule) {
  orlop_thread_pool_release(PyCapsule_GetPointer(capsule, POOL_CAPSULE));
}

static PyObject *thread_pool_create(PyObject *module, PyObject *args) {
  int threads;
  orlop_thread_pool *pool;
  if (!PyArg_ParseTuple(args, "i", &threads)) return NULL;
  if (!succeeded(orlop_thread_pool_create(threads, &pool))) return NULL;
  PyObject *capsule = PyCapsule_New(pool, POOL_CAPSULE, pool_destroy);
  if (!capsule) orlop_thread_pool_release(pool);
  return capsule;
}

/* ---- Profiles ---- */

static void profile_destroy(PyObject *capsule) {
  orlop_profile_release(PyCapsule_GetPointer(capsule, PROFILE_CAPSULE));
}

static PyObject *profile_create(PyObject *module, PyObject *unused) {
  orlop_profile *profile;
  if (!succeeded(orlop_profile_create(&profile))) return NULL;
  PyObject *capsule = PyCapsule_New(profile, PROFILE_CAPSULE, profile_destroy);
  if (!capsule) orlop_profile_release(profile);
  return capsule;
}

static PyObject *profile_start_time(PyObject *module, PyObject *capsule) {
  const orlop_profile *profile = PyCapsule_GetPointer(capsule, PROFILE_CAPSULE);
  return profile ? PyLong_FromUnsignedLongLong(orlop_profile_start_time(profile)) : NULL;
}

static PyObject *profile_end(PyObject *module, PyObject *args) {
  PyObject *capsule;
  const char *path;
  if (!PyArg_ParseTuple(args, "Oy", &capsule, &path)) return NULL;
  orlop_profile *profile = PyCapsule_GetPointer(capsule, PROFILE_CAPSULE);
  if (!profile) return NULL;
  orlop_profile_stop(profile);
  orlop_status *status;
  WITHOUT_GIL(status, orlop_profile_save(profile, path));
  return none_unless(status);
}

/* ---- Options ---- */

static bool disable_rewrites(orlop_session_options *options, PyObject *names) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(names); i++) {
    const char *name = name_of(PyTuple_GetItem(names, i));
    if (!name || !succeeded(orlop_session_options_disable_rewrite(options, name))) return false;
  }
  return true;
}

static bool set_pool(orlop_session_options *options, PyObject *capsule) {
  if (capsule == Py_None) return true;
  orlop_thread_pool *pool = PyCapsule_GetPointer(capsule, POOL_CAPSULE);
  return pool && succeeded(orlop_session_options_set_thread_pool(options, pool));
}

static bool set_profile(orlop_session_options *options, PyObject *capsule) {
  if (capsule == Py_None) return true;
  orlop_profile *profile = PyCapsule_GetPointer(capsule, PROFILE_CAPSULE);
  return profile && succeeded(orlop_session_options_set_profile(options, profile));
}

static bool apply_settings(orlop_session_options *options, PyObject *settings) {
  int threads;
  PyObject *disabled, *pool, *profile, *device;
  Py_ssize_t limit;
  if (!PyArg_ParseTuple(settings, "iO!nOOO", &threads, &PyTuple_Type, &disabled, &limit, &pool,
                        &profile, &device))
    return false;
  return disable_rewrites(options, disabled) &&
         succeeded(orlop_session_options_set_threads(options, threads)) &&
         succeeded(orlop_session_options_set_memory_limit(options, (size_t)limit)) &&
         succeeded(orlop_session_options_set_interrupt(options, handle_ctrl_c, NULL)) &&
         set_pool(options, pool) && set_profile(options, profile) && set_device(options, device);
}

int convert_session_options(PyObject *settings, void *result) {
  orlop_session_options **options = (orlop_session_options **)result;
  if (!succeeded(orlop_session_options_create(options))) return 0;
  if (apply_settings(*options, settings)) return 1;
  orlop_session_options_release(*options);
  *options = NULL;
  return 0;
}

PyMethodDef session_option_functions[] = {
    {"thread_pool_create", thread_pool_create, METH_VARARGS},
    {"profile_create", profile_create, METH_NOARGS},
    {"profile_start_time", profile_start_time, METH_O},
    {"profile_end", profile_end, METH_VARARGS},
    {0},
};
