/* Many texts in one call, with the GIL released.
 *
 * The caller and its helper threads each claim a few texts at a time. The helpers last only for the call, so
 * a fork finds none. They touch no Python object.
 */
#include "binding.h"

#include <string.h>

enum {
    TEXTS_A_CLAIM = 64,            /* for a table. Convs are slow enough to claim one. */
    COST_WORTH_A_THREAD = 1 << 15, /* several times that of starting one */
    COST_BETWEEN_SIGNALS = 1 << 22,
    MOST_THREADS = 256
};

typedef struct Batch Batch;

typedef struct {
    Batch *batch;
    void *workspace;
    PyThread_type_lock running; /* held until a helper has finished */
} Worker;

struct Batch {
    Model *model;
    PyObject *copies; /* see read_utf8 */
    Text *texts;
    Py_ssize_t count;
    uint64_t cost;
    char *records, *logits; /* where the answers go: one of them is NULL */

    PyThread_type_lock claiming;
    Py_ssize_t claimed;
    int helpers;
    Worker workers[MOST_THREADS]; /* the caller, and then the helpers that have started */
};

/* Returns the first of up to `most` texts that no one else will take. */
static Py_ssize_t claim(Batch *batch, Py_ssize_t most, Py_ssize_t *end) {
    PyThread_acquire_lock(batch->claiming, WAIT_LOCK);
    const Py_ssize_t first = batch->claimed;
    batch->claimed = *end = most < batch->count - first ? first + most : batch->count;
    PyThread_release_lock(batch->claiming);
    return first;
}

/* Classifies texts until they have cost `budget`. Returns whether any may be left. */
static bool work(const Worker *worker, uint64_t budget) {
    Batch *batch = worker->batch;
    const Model *model = batch->model;
    const size_t row_size = model->core.labels * sizeof(float);
    for (uint64_t cost = 0; cost < budget;) {
        Py_ssize_t end, index = claim(batch, model->core.has_convs ? 1 : TEXTS_A_CLAIM, &end);
        if (index == end) return false;
        for (; index < end; index++) {
            const svdcnn_answer answer = classify(model, batch->texts[index], worker->workspace);
            if (batch->records) {
                write_record(model, &answer, batch->records + (size_t)index * model->record_size);
            } else {
                memcpy(batch->logits + (size_t)index * row_size, answer.logits, row_size);
            }
            cost += cost_of(model, batch->texts[index]);
        }
    }
    return true;
}

static void help(void *argument) {
    const Worker *worker = argument;
    work(worker, UINT64_MAX);
    PyThread_release_lock(worker->running);
}

static void free_helper(const Worker *helper) {
    if (helper->running) {
        PyThread_release_lock(helper->running);
        PyThread_free_lock(helper->running);
    }
    PyMem_Free(helper->workspace);
}

/* Where the system refuses a thread, the others do its share. */
static void start_helpers(Batch *batch, int threads) {
    while (batch->helpers + 1 < threads && batch->helpers + 1 < MOST_THREADS &&
           batch->helpers + 1 < batch->count &&
           (uint64_t)(batch->helpers + 1) * COST_WORTH_A_THREAD < batch->cost) {
        Worker *helper = &batch->workers[batch->helpers + 1];
        *helper = (Worker){batch, PyMem_Malloc(batch->model->core.workspace_size), PyThread_allocate_lock()};
        if (helper->running) PyThread_acquire_lock(helper->running, WAIT_LOCK);
        if (!helper->running || !helper->workspace ||
            PyThread_start_new_thread(help, helper) == (unsigned long)-1) {
            free_helper(helper);
            return;
        }
        batch->helpers++;
    }
}

/* Does the caller's share. Returns false if a signal's handler raises an exception, as Ctrl-C's does. */
static bool take_part(Batch *batch) {
    for (bool more = true; more;) {
        PyThreadState *released = PyEval_SaveThread();
        more = work(&batch->workers[0], COST_BETWEEN_SIGNALS);
        PyEval_RestoreThread(released);
        if (PyErr_CheckSignals() < 0) return false;
    }
    return true;
}

/* Drops any texts that are unclaimed, waits for the helpers, and frees the batch. */
static void close_batch(Batch *batch) {
    if (batch->helpers) {
        PyThreadState *released = PyEval_SaveThread();
        Py_ssize_t end;
        claim(batch, batch->count, &end);
        for (int helper = 1; helper <= batch->helpers; helper++)
            PyThread_acquire_lock(batch->workers[helper].running, WAIT_LOCK);
        PyEval_RestoreThread(released);
    }
    for (int helper = 1; helper <= batch->helpers; helper++)
        free_helper(&batch->workers[helper]);
    if (batch->claiming) PyThread_free_lock(batch->claiming);
    return_workspace(batch->model, batch->workers[0].workspace);
    PyMem_Free(batch->texts);
    Py_XDECREF(batch->copies);
    PyMem_Free(batch);
}

/* `strings` is a tuple, so that no other thread can take a text away. Returns NULL with an exception set. */
static Batch *open_batch(Model *model, PyObject *strings) {
    Batch *batch = PyMem_Calloc(1, sizeof *batch);
    if (!batch) return (void *)PyErr_NoMemory();
    batch->model = model;
    batch->count = PyTuple_Size(strings);
    batch->texts = PyMem_Calloc((size_t)batch->count, sizeof(Text));
    batch->claiming = PyThread_allocate_lock();
    batch->workers[0] = (Worker){batch, take_workspace(model), NULL};
    bool ready = batch->texts && batch->claiming && batch->workers[0].workspace;
    if (!ready) PyErr_NoMemory();
    for (Py_ssize_t index = 0; ready && index < batch->count; index++) {
        ready = read_utf8(PyTuple_GetItem(strings, index), &batch->texts[index], &batch->copies);
        batch->cost += cost_of(model, batch->texts[index]);
    }
    if (ready) return batch;
    close_batch(batch);
    return NULL;
}

static PyObject *new_answers(const Batch *batch, PyObject *owner) {
    PyObject *answers = PyList_New(batch->count);
    if (!answers) return NULL;
    /* So that no other thread can come upon the answers, through the collector, before they are written. */
    PyObject_GC_UnTrack(answers);
    for (Py_ssize_t index = 0; answers && index < batch->count; index++) {
        PyObject *answer =
            new_answer(batch->model, owner, batch->records + (size_t)index * batch->model->record_size);
        if (!answer || PyList_SetItem(answers, index, answer) < 0) Py_CLEAR(answers);
    }
    return answers;
}

PyObject *predict_many(PyObject *model, PyObject *arguments) {
    PyObject *strings, *answers = NULL;
    int threads;
    if (!PyArg_ParseTuple(arguments, "O!i", &PyTuple_Type, &strings, &threads)) return NULL;
    Batch *batch = open_batch((Model *)model, strings);
    if (!batch) return NULL;
    PyObject *owner = new_records(batch->model, batch->count, &batch->records);
    if (owner) {
        start_helpers(batch, threads);
        answers = new_answers(batch, owner); /* which needs the GIL, so the helpers work meanwhile */
        if (answers && !take_part(batch)) Py_CLEAR(answers);
    }
    close_batch(batch);
    Py_XDECREF(owner);
    if (answers) PyObject_GC_Track(answers);
    return answers;
}

PyObject *write_logits(PyObject *model, PyObject *arguments) {
    PyObject *strings;
    int threads;
    Py_buffer target;
    if (!PyArg_ParseTuple(arguments, "O!iw*", &PyTuple_Type, &strings, &threads, &target)) return NULL;
    const uint64_t size = (uint64_t)PyTuple_Size(strings) * ((Model *)model)->core.labels * sizeof(float);
    const bool fits = size == (uint64_t)target.len;
    if (!fits) PyErr_SetString(PyExc_ValueError, "the array must have a float32 for each text and label");
    Batch *batch = fits ? open_batch((Model *)model, strings) : NULL;
    bool done = false;
    if (batch) {
        batch->logits = target.buf;
        start_helpers(batch, threads);
        done = take_part(batch);
        close_batch(batch);
    }
    PyBuffer_Release(&target);
    return done ? Py_NewRef(Py_None) : NULL;
}
