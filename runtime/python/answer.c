/* Answer: the fields of a Prediction, each made into a Python object only when it is read. */
#include "binding.h"

#include <string.h>

typedef struct {
    PyObject base;
    Model *model;
    PyObject *owner; /* of the record. The answers of one batch share it. */
    const Record *record;
    PyObject *scores; /* NULL until they are asked for */
} Answer;

enum { RECORD_ALIGNMENT = 8 };

size_t record_size_for(const svdcnn_model *core) {
    const size_t most_given = core->multi_label ? core->labels : 1;
    const size_t size = sizeof(Record) + core->labels * sizeof(float) + most_given * sizeof(uint32_t);
    return (size + RECORD_ALIGNMENT - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
}

PyObject *new_records(const Model *model, Py_ssize_t count, char **records) {
    const Py_ssize_t size = (Py_ssize_t)model->record_size;
    if (count > (PY_SSIZE_T_MAX - RECORD_ALIGNMENT) / size) return PyErr_NoMemory();
    PyObject *owner = PyBytes_FromStringAndSize(NULL, count * size + RECORD_ALIGNMENT);
    if (!owner) return NULL;
    char *start = PyBytes_AsString(owner);
    *records = start + (0 - (uintptr_t)start) % RECORD_ALIGNMENT;
    return owner;
}

void write_record(const Model *model, const svdcnn_answer *answer, void *memory) {
    Record *record = memory;
    record->score = answer->score;
    record->label = answer->label;
    record->given_count = answer->given_count;
    record->truncated = answer->truncated;
    memcpy(record->logits, answer->logits, model->core.labels * sizeof(float));
    memcpy(record->logits + model->core.labels, answer->given, answer->given_count * sizeof(uint32_t));
}

PyObject *new_answer(Model *model, PyObject *owner, const void *record) {
    Answer *answer = (Answer *)PyType_GenericAlloc(model->answer_type, 0);
    if (!answer) return NULL;
    /* It holds only numbers and labels, so the collector need not walk a batch of a million. */
    if (PyObject_GC_IsTracked(&answer->base)) PyObject_GC_UnTrack(answer);
    answer->model = (Model *)Py_NewRef(&model->base);
    answer->owner = Py_NewRef(owner);
    answer->record = record;
    return &answer->base;
}

static void free_answer(PyObject *self) {
    Answer *answer = (Answer *)self;
    Py_XDECREF(answer->scores);
    Py_XDECREF(answer->owner);
    Py_XDECREF((PyObject *)answer->model);
    free_instance(self);
}

/* Returns a borrowed reference. */
static PyObject *name_of(const Answer *answer, uint32_t label) {
    return PyTuple_GetItem(answer->model->labels, (Py_ssize_t)label);
}

static PyObject *get_label(PyObject *self, void *Py_UNUSED(closure)) {
    const Answer *answer = (Answer *)self;
    return Py_XNewRef(name_of(answer, answer->record->label));
}

static PyObject *get_score(PyObject *self, void *Py_UNUSED(closure)) {
    return PyFloat_FromDouble(((Answer *)self)->record->score);
}

static PyObject *get_unsure(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(((Answer *)self)->record->given_count == 0);
}

static PyObject *get_truncated(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(((Answer *)self)->record->truncated != 0);
}

static PyObject *get_labels(PyObject *self, void *Py_UNUSED(closure)) {
    const Answer *answer = (Answer *)self;
    const uint32_t *given = (const void *)(answer->record->logits + answer->model->core.labels);
    PyObject *labels = PyTuple_New((Py_ssize_t)answer->record->given_count);
    for (uint32_t place = 0; labels && place < answer->record->given_count; place++)
        PyTuple_SetItem(labels, (Py_ssize_t)place, Py_XNewRef(name_of(answer, given[place])));
    return labels;
}

static PyObject *rank_scores(const Answer *answer) {
    Model *model = answer->model;
    void *workspace = take_workspace(model);
    if (!workspace) return NULL;
    svdcnn_answer ranked;
    svdcnn_rank(&model->core, answer->record->logits, workspace, model->core.workspace_size, &ranked);
    PyObject *scores = PyDict_New();
    for (uint32_t place = 0; scores && place < model->core.labels; place++) {
        const uint32_t label = ranked.ranking[place];
        PyObject *score = PyFloat_FromDouble(ranked.scores[label]);
        if (!score || PyDict_SetItem(scores, name_of(answer, label), score) < 0) Py_CLEAR(scores);
        Py_XDECREF(score);
    }
    return_workspace(model, workspace);
    return scores;
}

static PyObject *get_scores(PyObject *self, void *Py_UNUSED(closure)) {
    Answer *answer = (Answer *)self;
    if (!answer->scores) {
        PyObject *scores = rank_scores(answer);
        if (!scores) return NULL;
        /* An allocation can run a finalizer, which may have let another thread get here first. */
        if (!answer->scores) answer->scores = Py_NewRef(scores);
        Py_DECREF(scores);
    }
    return Py_NewRef(answer->scores);
}

static PyGetSetDef fields[] = {
    {.name = "label", .get = get_label},
    {.name = "score", .get = get_score},
    {.name = "scores", .get = get_scores},
    {.name = "unsure", .get = get_unsure},
    {.name = "labels", .get = get_labels},
    {.name = "truncated", .get = get_truncated},
    {0},
};

static PyType_Slot answer_slots[] = {{Py_tp_dealloc, free_answer}, {Py_tp_getset, fields}, {0}};

PyType_Spec answer_spec = {
    .name = "svdcnn.runtime._native.Answer",
    .basicsize = sizeof(Answer),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = answer_slots,
};
