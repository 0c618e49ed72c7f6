/* weft._db: libweft-db for Python. weft/trace.py sees to it that one thread at a time runs a database's
 * queries. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <weft/arrow.h>

#define STREAM_CAPSULE "arrow_array_stream"

static PyObject *error_type;         /* weft.Error */
static PyObject *bad_statement_type; /* With the cause, and the place in the UTF-8 of the SQL. */

static PyObject *raise_with(PyObject *type, PyObject *arguments) {
    if (arguments)
        PyErr_SetObject(type, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

/* A cause may have been cut in the middle of a character. */
static PyObject *cause_of(const weft_error *err) {
    return PyUnicode_DecodeUTF8(err->cause, (Py_ssize_t)strlen(err->cause), "replace");
}

static PyObject *raise_error(weft_status status, const weft_error *err) {
    if (status == WEFT_ERR_NOMEM)
        return PyErr_NoMemory();
    PyObject *file = *err->file ? PyUnicode_DecodeFSDefault(err->file) : Py_NewRef(Py_None);
    PyObject *offset = err->offset >= 0 ? PyLong_FromLongLong(err->offset) : Py_NewRef(Py_None);
    return raise_with(error_type, Py_BuildValue("NNN", cause_of(err), file, offset));
}

/* ---- Rows ---- */

struct rows {
    PyObject head;
    weft_result *result;
};

static weft_result *result_of(PyObject *self) {
    return ((struct rows *)self)->result;
}

static void rows_dealloc(PyObject *self) {
    weft_result_close(result_of(self));
    PyObject_Free(self);
}

static Py_ssize_t rows_length(PyObject *self) {
    return (Py_ssize_t)weft_result_rows(result_of(self));
}

static PyObject *object_of(weft_cell cell) {
    switch (cell.type) {
    case WEFT_TYPE_INT:
        return PyLong_FromLongLong(cell.integer);
    case WEFT_TYPE_REAL:
        return PyFloat_FromDouble(cell.real);
    case WEFT_TYPE_TEXT:
        return PyUnicode_FromStringAndSize(cell.text, (Py_ssize_t)cell.bytes);
    case WEFT_TYPE_BLOB:
        return PyBytes_FromStringAndSize(cell.text, (Py_ssize_t)cell.bytes);
    default:
        return Py_NewRef(Py_None);
    }
}

static PyObject *rows_item(PyObject *self, Py_ssize_t row) {
    if (row < 0 || row >= rows_length(self))
        return PyErr_Format(PyExc_IndexError, "the result has %zd rows", rows_length(self));
    PyObject *cells = PyTuple_New(weft_result_columns(result_of(self)));
    for (int i = 0; cells && i < PyTuple_GET_SIZE(cells); i++) {
        PyObject *cell = object_of(weft_result_cell(result_of(self), row, i));
        if (!cell || PyTuple_SetItem(cells, i, cell) < 0)
            Py_CLEAR(cells);
    }
    return cells;
}

static PyObject *rows_names(PyObject *self, PyObject *unused) {
    (void)unused;
    PyObject *names = PyList_New(weft_result_columns(result_of(self)));
    for (int i = 0; names && i < PyList_GET_SIZE(names); i++) {
        PyObject *name = PyUnicode_FromString(weft_result_name(result_of(self), i));
        if (!name || PyList_SetItem(names, i, name) < 0)
            Py_CLEAR(names);
    }
    return names;
}

/* A reader that took the stream has set its `release` to NULL. */
static void free_stream(struct ArrowArrayStream *stream) {
    if (stream->release)
        stream->release(stream);
    PyMem_RawFree(stream);
}

static void free_capsule(PyObject *capsule) {
    free_stream(PyCapsule_GetPointer(capsule, STREAM_CAPSULE));
}

static PyObject *rows_stream(PyObject *self, PyObject *unused) {
    (void)unused;
    struct ArrowArrayStream *stream = PyMem_RawMalloc(sizeof *stream);
    if (!stream)
        return PyErr_NoMemory();
    weft_error err;
    const weft_status status = weft_result_arrow(result_of(self), stream, &err);
    PyObject *capsule =
        status == WEFT_OK ? PyCapsule_New(stream, STREAM_CAPSULE, free_capsule) : raise_error(status, &err);
    if (!capsule)
        free_stream(stream);
    return capsule;
}

static PyTypeObject rows_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "weft._db.Rows",
    .tp_basicsize = sizeof(struct rows),
    .tp_dealloc = rows_dealloc,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = rows_length, .sq_item = rows_item},
    .tp_methods = (PyMethodDef[]){{"names", rows_names, METH_NOARGS, NULL},
                                  {"stream", rows_stream, METH_NOARGS, NULL},
                                  {0}},
};

/* ---- Parameters. These return false with an exception set. ---- */

/* numpy's numbers count too, through __index__ and __float__. */
static bool bind_object(weft_query *query, int number, PyObject *value) {
    weft_error err;
    weft_status status = WEFT_OK;
    if (PyUnicode_Check(value)) {
        Py_ssize_t bytes = 0;
        const char *text = PyUnicode_AsUTF8AndSize(value, &bytes);
        status = weft_query_bind_text(query, number, text, (size_t)bytes, &err);
    } else if (PyBytes_Check(value)) {
        status = weft_query_bind_blob(query, number, PyBytes_AS_STRING(value),
                                      (size_t)PyBytes_GET_SIZE(value), &err);
    } else if (PyIndex_Check(value)) {
        status = weft_query_bind_int(query, number, PyLong_AsLongLong(value), &err);
    } else if (PyNumber_Check(value)) {
        status = weft_query_bind_real(query, number, PyFloat_AsDouble(value), &err);
    } else if (value != Py_None) {
        PyErr_Format(PyExc_TypeError, "a parameter is a number, a str, bytes or None, not %s",
                     Py_TYPE(value)->tp_name);
    }
    if (status != WEFT_OK && !PyErr_Occurred())
        raise_error(status, &err);
    return !PyErr_Occurred();
}

/* `values` is a dictionary, or a tuple of which earlier statements have taken *used. */
static bool bind_all(weft_query *query, PyObject *values, Py_ssize_t *used, Py_ssize_t place) {
    for (int number = 1; number <= weft_query_parameters(query); number++) {
        const char *name = weft_query_parameter_name(query, number);
        PyObject *value = NULL;
        if (PyDict_Check(values) && name)
            value = PyDict_GetItemString(values, name + 1);
        else if (PyTuple_Check(values) && *used < PyTuple_GET_SIZE(values))
            value = PyTuple_GET_ITEM(values, (*used)++);
        if (!value) {
            PyObject *cause = name ? PyUnicode_FromFormat("no value was given for %s", name)
                                   : PyUnicode_FromFormat("no value was given for parameter %d", number);
            return raise_with(bad_statement_type, Py_BuildValue("Nn", cause, place));
        }
        if (!bind_object(query, number, value))
            return false;
    }
    return true;
}

/* ---- Databases ---- */

struct database {
    PyObject head;
    weft_db *db;
};

static PyObject *database_new(PyTypeObject *type, PyObject *arguments, PyObject *named) {
    (void)named;
    PyObject *path_list, *offset_list, *symbols;
    int same_run, cache;
    Py_ssize_t memory_bytes;
    if (!PyArg_ParseTuple(arguments, "O!O!Oppn", &PyList_Type, &path_list, &PyList_Type, &offset_list,
                          &symbols, &same_run, &cache, &memory_bytes))
        return NULL;
    const Py_ssize_t count = PyList_GET_SIZE(path_list);
    char **paths = PyMem_New(char *, (size_t)count + 1);
    int64_t *offsets_ns = PyMem_New(int64_t, (size_t)count + 1);
    struct database *self =
        paths && offsets_ns ? PyObject_New(struct database, type) : (void *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; self && i < count && !PyErr_Occurred(); i++)
        if (PyBytes_AsStringAndSize(PyList_GET_ITEM(path_list, i), &paths[i], NULL) == 0)
            offsets_ns[i] = PyLong_AsLongLong(PyList_GetItem(offset_list, i));
    const weft_db_opts opts = {.size = sizeof opts,
                               .max_store_bytes = (size_t)memory_bytes,
                               .flags = (same_run ? WEFT_DB_SAME_RUN : 0) | (cache ? 0 : WEFT_DB_NO_CACHE),
                               .offsets_ns = offsets_ns,
                               .symbols_dir = PyBytes_Check(symbols) ? PyBytes_AS_STRING(symbols) : NULL};
    if (self)
        self->db = NULL;
    if (self && !PyErr_Occurred()) {
        weft_error err;
        PyThreadState *thread = PyEval_SaveThread();
        const weft_status status =
            weft_db_open_all((const char *const *)paths, (size_t)count, &opts, &self->db, &err);
        PyEval_RestoreThread(thread);
        if (status != WEFT_OK)
            raise_error(status, &err);
    }
    PyMem_Free((void *)paths);
    PyMem_Free(offsets_ns);
    if (PyErr_Occurred())
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void database_dealloc(PyObject *self) {
    weft_db_close(((struct database *)self)->db);
    PyObject_Free(self);
}

/* `place` is where the statement begins. */
static bool check_statement(weft_status status, const weft_error *err, Py_ssize_t place) {
    if (status == WEFT_ERR_SQL)
        raise_with(
            bad_statement_type,
            Py_BuildValue("Nn", cause_of(err), place + (err->offset > 0 ? (Py_ssize_t)err->offset : 0)));
    else if (status != WEFT_OK)
        raise_error(status, err);
    return status == WEFT_OK;
}

/* Keeps the result in *latest, if it has columns or there is none yet. */
static bool run_statement(weft_query *query, weft_result **latest, Py_ssize_t place) {
    weft_error err;
    weft_result *result;
    PyThreadState *thread = PyEval_SaveThread();
    const weft_status status = weft_query_collect(query, &result, &err);
    PyEval_RestoreThread(thread);
    const bool keeps = result && (weft_result_columns(result) || !*latest);
    weft_result_close(keeps ? *latest : result);
    *latest = keeps ? result : *latest;
    return check_statement(status, &err, place);
}

static PyObject *database_run(PyObject *self, PyObject *arguments) {
    const char *sql;
    PyObject *values;
    if (!PyArg_ParseTuple(arguments, "sO", &sql, &values))
        return NULL;
    weft_result *latest = NULL;
    Py_ssize_t used = 0;
    bool ok = true;
    for (const char *rest = sql; ok && (*rest || !latest);) {
        const Py_ssize_t place = rest - sql;
        weft_query *query;
        weft_error err;
        ok = check_statement(weft_db_query(((struct database *)self)->db, rest, &rest, &query, &err), &err,
                             place) &&
             bind_all(query, values, &used, place) && run_statement(query, &latest, place);
        weft_query_close(query);
    }
    if (ok && PyTuple_Check(values) && used < PyTuple_GET_SIZE(values)) {
        PyObject *cause =
            PyUnicode_FromFormat("%zd values were given for %zd parameters", PyTuple_GET_SIZE(values), used);
        ok = raise_with(bad_statement_type, Py_BuildValue("Ni", cause, 0));
    }
    struct rows *rows = ok ? PyObject_New(struct rows, &rows_type) : NULL;
    if (rows)
        rows->result = latest;
    else
        weft_result_close(latest);
    return (PyObject *)rows;
}

static PyObject *database_add_sql_path(PyObject *self, PyObject *folder) {
    const char *path = PyBytes_AsString(folder);
    if (!path)
        return NULL;
    weft_error err;
    const weft_status status = weft_db_add_sql_path(((struct database *)self)->db, path, &err);
    if (status == WEFT_OK)
        Py_RETURN_NONE;
    raise_error(status, &err);
    return NULL;
}

static PyObject *database_interrupt(PyObject *self, PyObject *unused) {
    (void)unused;
    weft_db_interrupt(((struct database *)self)->db);
    Py_RETURN_NONE;
}

static PyTypeObject database_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "weft._db.Database",
    .tp_basicsize = sizeof(struct database),
    .tp_new = database_new,
    .tp_dealloc = database_dealloc,
    .tp_methods = (PyMethodDef[]){{"run", database_run, METH_VARARGS, NULL},
                                  {"add_sql_path", database_add_sql_path, METH_O, NULL},
                                  {"interrupt", database_interrupt, METH_NOARGS, NULL},
                                  {0}},
};

PyMODINIT_FUNC PyInit__db(void);

PyMODINIT_FUNC PyInit__db(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._db", .m_size = -1};
    PyObject *errors = PyImport_ImportModule("weft.errors");
    error_type = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
    Py_XDECREF(errors);
    bad_statement_type = error_type ? PyErr_NewException("weft._db.BadStatement", NULL, NULL) : NULL;
    PyObject *module = bad_statement_type ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddType(module, &rows_type) < 0 || PyModule_AddType(module, &database_type) < 0 ||
                   PyModule_AddObjectRef(module, "BadStatement", bad_statement_type) < 0 ||
                   PyModule_AddStringConstant(module, "PROGRAM", WEFT_PROGRAM) < 0))
        Py_CLEAR(module);
    return module;
}
