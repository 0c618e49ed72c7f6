/* weft._record: trace points for Python, on the same libweft as the process's C code.
 *
 * A scope is a slice of its thread. In an asyncio task it may be suspended, so there it is an async slice
 * whose id is the task. Only wrong use raises an exception; what goes wrong in recording does not. The GIL
 * guards all statics. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <weft/trace.h>

#define MAX_NAMED_SITES 4096 /* Sites last for ever, so further names go with each event. */
#define RECENT_SITES 256
#define MAX_ARG_DEPTH 8
/* More than libweft takes, so that it is libweft that cuts a long list, and counts that. */
#define ARG_ROOM (WEFT_MAX_ARGS + 2 * MAX_ARG_DEPTH + 8)

/* ---- Arguments ---- */

struct arg_list {
    int count;
    PyObject *held; /* A list of the objects whose text the entries point to, or NULL. */
    weft_arg items[ARG_ROOM];
};

static void add_entry(struct arg_list *list, const char *key, weft_arg_type type, uint64_t bits) {
    list->items[list->count++] = (weft_arg){.key = key, .type = (uint16_t)type, .value.u = bits};
}

/* Takes the reference, and gives it back borrowed. After a failure it gives NULL, with no exception. */
static PyObject *hold(struct arg_list *list, PyObject *object) {
    const bool ok =
        object && (list->held || (list->held = PyList_New(0))) && PyList_Append(list->held, object) == 0;
    Py_XDECREF(object);
    if (!ok)
        PyErr_Clear();
    return ok ? object : NULL;
}

/* What str() gives, with lone surrogates escaped, as a path may have them. NULL if that fails. */
static const char *text_of(struct arg_list *list, PyObject *object, Py_ssize_t *bytes) {
    PyObject *string = PyUnicode_Check(object) ? object : hold(list, PyObject_Str(object));
    const char *text = string ? PyUnicode_AsUTF8AndSize(string, bytes) : NULL;
    if (text || !string)
        return text;
    PyErr_Clear();
    PyObject *escaped = hold(list, PyUnicode_AsEncodedString(string, "utf-8", "backslashreplace"));
    if (escaped && bytes)
        *bytes = PyBytes_GET_SIZE(escaped);
    return escaped ? PyBytes_AS_STRING(escaped) : NULL;
}

static void add_text(struct arg_list *list, const char *key, weft_arg_type type, PyObject *object) {
    Py_ssize_t bytes = 0;
    const char *text = object == Py_None ? NULL : text_of(list, object, &bytes);
    list->items[list->count++] =
        (weft_arg){.key = key,
                   .type = (uint16_t)(text || type != WEFT_ARG_BYTES ? type : WEFT_ARG_STRING),
                   .extra = type == WEFT_ARG_BYTES ? (uint32_t)Py_MIN(bytes, INT32_MAX) : 0,
                   .value.s = text};
}

/* Returns false, and adds nothing, unless it is a float or an integer of 64 bits. */
static bool add_number(struct arg_list *list, const char *key, weft_arg_type int_type,
                       weft_arg_type real_type, PyObject *value) {
    if (PyFloat_Check(value)) {
        list->items[list->count++] =
            (weft_arg){.key = key, .type = (uint16_t)real_type, .value.d = PyFloat_AS_DOUBLE(value)};
        return true;
    }
    if (!PyIndex_Check(value))
        return false;
    const long long integer = PyLong_AsLongLong(value);
    if (integer == -1 && PyErr_Occurred()) {
        PyErr_Clear();
        return false;
    }
    add_entry(list, key, int_type, (uint64_t)integer);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_ARG_DEPTH bounds it. */
static void add_value(struct arg_list *list, const char *key, PyObject *value, int depth) {
    if (list->count > WEFT_MAX_ARGS)
        return;
    const bool is_dict = PyDict_Check(value);
    if (PyBool_Check(value)) {
        add_entry(list, key, WEFT_ARG_BOOL, value == Py_True);
    } else if (depth < MAX_ARG_DEPTH && (is_dict || PyList_Check(value) || PyTuple_Check(value))) {
        /* A copy, since a member's __str__ may change the original. */
        PyObject *members = hold(list, is_dict ? PyDict_Items(value) : PySequence_List(value));
        add_entry(list, key, is_dict ? WEFT_ARG_DICT : WEFT_ARG_ARRAY, 0);
        for (Py_ssize_t i = 0; members && i < PyList_GET_SIZE(members) && list->count <= WEFT_MAX_ARGS; i++) {
            PyObject *member = PyList_GET_ITEM(members, i);
            const char *name = is_dict ? text_of(list, PyTuple_GET_ITEM(member, 0), NULL) : NULL;
            add_value(list, name, is_dict ? PyTuple_GET_ITEM(member, 1) : member, depth + 1);
        }
        add_entry(list, NULL, WEFT_ARG_CLOSE, 0);
    } else if (!add_number(list, key, WEFT_ARG_INT, WEFT_ARG_DOUBLE, value)) {
        add_text(list, key, WEFT_ARG_BYTES, value);
    }
}

/* `keys` is a tuple, or NULL. */
static void add_named_values(struct arg_list *list, PyObject *keys, PyObject *const *values) {
    for (Py_ssize_t i = 0; keys && i < PyTuple_GET_SIZE(keys); i++)
        add_value(list, text_of(list, PyTuple_GET_ITEM(keys, i), NULL), values[i], 0);
}

/* The list for libweft. */
static const weft_arg *ended(struct arg_list *list) {
    list->items[list->count] = (weft_arg){0};
    return list->count ? list->items : NULL;
}

/* ---- Trace points ---- */

struct point {
    weft_site *site; /* NULL if memory ran out. */
    bool has_name;   /* Otherwise the site is the category's, and each event brings its name. */
};

static PyObject *site_of_key; /* From (category, name or None) to a site's address. */

/* The same literals come again and again, so their addresses find the site. They are held, and so never
 * reused. */
static struct recent_site {
    PyObject *category, *name;
    struct point point;
} recent_sites[RECENT_SITES];

static weft_site *find_site(PyObject *category, PyObject *name, bool may_create) {
    PyObject *key = PyTuple_Pack(2, category, name);
    PyObject *address = key ? Py_XNewRef(PyDict_GetItemWithError(site_of_key, key)) : NULL;
    if (key && !address && may_create && !PyErr_Occurred()) {
        struct arg_list texts = {0};
        const char *category_text = text_of(&texts, category, NULL);
        address = PyLong_FromVoidPtr(
            weft_site_create(category_text, name == Py_None ? "" : text_of(&texts, name, NULL), NULL, 0));
        if (address)
            PyDict_SetItem(site_of_key, key, address);
        Py_XDECREF(texts.held);
    }
    weft_site *site = address ? PyLong_AsVoidPtr(address) : NULL;
    PyErr_Clear();
    Py_XDECREF(address);
    Py_XDECREF(key);
    return site;
}

static struct recent_site *recent_site_of(const PyObject *category, const PyObject *name) {
    return &recent_sites[((uintptr_t)category * 31 + (uintptr_t)name) / 16 % RECENT_SITES];
}

/* It has no site, and none is made, while nothing is being recorded. */
static struct point look_up_point(PyObject *category, PyObject *name) {
    if (!weft_tracing_enabled())
        return (struct point){0};
    struct recent_site *recent = recent_site_of(category, name);
    struct point point = {find_site(category, name, PyDict_GET_SIZE(site_of_key) < MAX_NAMED_SITES), true};
    if (!point.site)
        point = (struct point){find_site(category, Py_None, true), false};
    const struct recent_site evicted = *recent;
    *recent = (struct recent_site){Py_NewRef(category), Py_NewRef(name), point};
    Py_XDECREF(evicted.category);
    Py_XDECREF(evicted.name);
    return point;
}

static inline struct point point_of(PyObject *category, PyObject *name) {
    const struct recent_site *recent = recent_site_of(category, name);
    return recent->category == category && recent->name == name ? recent->point
                                                                : look_up_point(category, name);
}

static PyObject *modules; /* sys.modules */

/* A module that the program has imported, or NULL. It is borrowed. */
static PyObject *loaded_module(PyObject *name) {
    return PyDict_GetItemWithError(modules, name);
}

static PyObject *threading_name, *asyncio_name;
static _Thread_local bool thread_is_named;

/* Python keeps its threads' names to itself. The main thread, and one that C code started, keep the system's.
 */
static void name_thread(void) {
    thread_is_named = true;
    PyObject *threading = loaded_module(threading_name);
    PyObject *threads = threading ? PyObject_CallMethod(threading, "enumerate", NULL) : NULL;
    for (Py_ssize_t i = 0; threads && PyList_Check(threads) && i < PyList_GET_SIZE(threads); i++) {
        PyObject *thread = PyList_GET_ITEM(threads, i);
        PyObject *ident = Py_TYPE(thread)->tp_name[0] == '_' ? NULL : PyObject_GetAttrString(thread, "ident");
        const bool is_own =
            ident && PyLong_Check(ident) && PyLong_AsUnsignedLong(ident) == PyThread_get_thread_ident();
        PyObject *name = is_own ? PyObject_GetAttrString(thread, "name") : NULL;
        const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
        if (text)
            weft_thread_set_name(text);
        PyErr_Clear();
        Py_XDECREF(name);
        Py_XDECREF(ident);
    }
    PyErr_Clear();
    Py_XDECREF(threads);
}

/* Starts an event's list. Returns false, with nothing to free, if no session wants the event. */
static inline bool begin_event(PyObject *category, PyObject *name, struct point *point,
                               struct arg_list *list) {
    *point = point_of(category, name);
    if (!point->site || !weft_site_enabled(point->site))
        return false;
    if (!thread_is_named)
        name_thread();
    list->count = 0;
    list->held = NULL;
    if (!point->has_name)
        add_text(list, NULL, WEFT_OPTION_NAME, name);
    return true;
}

static bool check_names(const char *function, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2 || !PyUnicode_Check(arguments[0]) || !PyUnicode_Check(arguments[1])) {
        PyErr_Format(PyExc_TypeError, "weft.%s takes a category and a name, as str, and then named arguments",
                     function);
        return false;
    }
    return true;
}

/* The address of the asyncio task that is running on this thread, or 0. */
static uint64_t current_task(void) {
    static PyObject *running_loop_of, *task_of;
    if (!task_of) {
        PyObject *asyncio = loaded_module(asyncio_name);
        if (!asyncio)
            return 0;
        Py_XSETREF(running_loop_of, PyObject_GetAttrString(asyncio, "_get_running_loop"));
        task_of = running_loop_of ? PyObject_GetAttrString(asyncio, "current_task") : NULL;
    }
    PyObject *loop = task_of ? PyObject_CallNoArgs(running_loop_of) : NULL;
    PyObject *task = loop && loop != Py_None ? PyObject_CallOneArg(task_of, loop) : NULL;
    const uint64_t address = task == Py_None ? 0 : (uintptr_t)task;
    if (!loop || (loop != Py_None && !task))
        PyErr_Clear();
    Py_XDECREF(task);
    Py_XDECREF(loop);
    return address;
}

/* ---- Lanes ----
 *
 * A task has a lane, which is a track of the process, for as long as it has an open scope. So its scopes nest
 * whatever their categories, and there are only as many tracks as tasks at one time. */

struct lane {
    weft_track track;
    size_t open_scopes;
    size_t next_free; /* A lane's index plus one, or 0. */
};

static struct lane *lanes;
static size_t lane_count, first_free_lane;
static PyObject *lane_of_owner; /* From an address to an index. */

/* Returns the index plus one, or 0 if memory ran out. */
static size_t take_free_lane(void) {
    if (!first_free_lane) {
        struct lane *more = PyMem_Realloc(lanes, (lane_count + 1) * sizeof *lanes);
        if (!more)
            return 0;
        lanes = more;
        lanes[lane_count] = (struct lane){0};
        first_free_lane = ++lane_count;
    }
    const size_t taken = first_free_lane;
    first_free_lane = lanes[taken - 1].next_free;
    /* Each time, since the child of a fork has tracks of its own. */
    lanes[taken - 1].track = weft_track_create(weft_track_process(), "Python tasks", taken);
    return taken;
}

/* Counts a scope of the owner as begun or ended, and returns its track; 0 if memory ran out. */
static weft_track use_lane(uint64_t owner, bool begins) {
    PyObject *key = PyLong_FromUnsignedLongLong(owner);
    PyObject *known = key ? PyDict_GetItem(lane_of_owner, key) : NULL;
    const size_t number = known ? PyLong_AsSize_t(known) : key && begins ? take_free_lane() : 0;
    PyObject *value = number && !known ? PyLong_FromSize_t(number) : NULL;
    struct lane *lane =
        known || (value && PyDict_SetItem(lane_of_owner, key, value) == 0) ? &lanes[number - 1] : NULL;
    if (lane && begins) {
        lane->open_scopes++;
    } else if (lane && --lane->open_scopes == 0) {
        PyDict_DelItem(lane_of_owner, key);
        lane->next_free = first_free_lane;
        first_free_lane = number;
    }
    PyErr_Clear();
    Py_XDECREF(value);
    Py_XDECREF(key);
    return lane ? lane->track : 0;
}

/* ---- Scopes ---- */

struct open_slice {
    uint64_t owner; /* The address of a task, a generator's scope or a thread. */
    uint64_t token; /* 0 for a slice on a lane. */
};

struct scope {
    PyVarObject head;
    PyObject *category, *name, *keys;
    bool may_be_suspended; /* Outside a task too, as in a generator. */
    /* One object may be entered again before it is left, also by other threads and tasks. That is rare. */
    size_t open_count;
    struct open_slice first, *others;
    PyObject *values[];
};

static PyTypeObject scope_type;

static PyObject *scope_create(PyObject *category, PyObject *name, PyObject *keys, PyObject *const *values,
                              bool may_be_suspended) {
    struct scope *self = PyObject_NewVar(struct scope, &scope_type, keys ? PyTuple_GET_SIZE(keys) : 0);
    if (!self)
        return NULL;
    self->category = Py_NewRef(category);
    self->name = Py_NewRef(name);
    self->keys = Py_XNewRef(keys);
    self->may_be_suspended = may_be_suspended;
    self->open_count = 0;
    self->others = NULL;
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++)
        self->values[i] = Py_NewRef(values[i]);
    return (PyObject *)self;
}

static PyObject *scope_construct(PyObject *type, PyObject *const *arguments, size_t count, PyObject *keys) {
    (void)type;
    return check_names("scope", arguments, PyVectorcall_NARGS(count))
               ? scope_create(arguments[0], arguments[1], keys, arguments + 2, false)
               : NULL;
}

static PyObject *scope_copy(PyObject *object, PyObject *may_be_suspended) {
    const struct scope *self = (struct scope *)object;
    return scope_create(self->category, self->name, self->keys, self->values, may_be_suspended == Py_True);
}

static void scope_dealloc(PyObject *object) {
    struct scope *self = (struct scope *)object;
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++)
        Py_DECREF(self->values[i]);
    Py_DECREF(self->category);
    Py_DECREF(self->name);
    Py_XDECREF(self->keys);
    if (self->others)
        PyMem_Free(self->others);
    PyObject_Free(self);
}

static struct open_slice *slice_at(struct scope *self, size_t index) {
    return index ? &self->others[index - 1] : &self->first;
}

static bool make_room(struct scope *self) {
    if (!self->open_count)
        return true;
    struct open_slice *others = PyMem_Realloc(self->others, self->open_count * sizeof *others);
    self->others = others ? others : self->others;
    return others != NULL;
}

static PyObject *scope_enter(PyObject *object, PyObject *unused) {
    (void)unused;
    struct scope *self = (struct scope *)object;
    struct point point;
    struct arg_list list;
    if (!begin_event(self->category, self->name, &point, &list))
        return Py_NewRef(object);
    const uint64_t owner = self->may_be_suspended ? (uintptr_t)self : current_task();
    if (owner)
        add_entry(&list, NULL, WEFT_OPTION_TRACK, 0);
    weft_arg *track = &list.items[list.count - (owner != 0)];
    add_named_values(&list, self->keys,
                     self->values); /* Other threads may run meanwhile, but not after it. */
    if (make_room(self)) {
        const uint64_t token = owner ? 0 : weft_scope_open(point.site, ended(&list));
        const bool on_lane = owner && (track->value.u = use_lane(owner, true));
        if (on_lane)
            weft_site_emit(point.site, WEFT_KIND_BEGIN, ended(&list));
        if (on_lane || token)
            *slice_at(self, self->open_count++) =
                (struct open_slice){owner ? owner : (uintptr_t)PyThreadState_Get(), token};
    }
    Py_XDECREF(list.held);
    return Py_NewRef(object);
}

/* The latest of the calling task or thread, or else the latest. */
static struct open_slice take_open_slice(struct scope *self) {
    if (self->open_count == 1)
        return *slice_at(self, --self->open_count);
    const uint64_t task = current_task(), owner = task ? task : (uintptr_t)PyThreadState_Get();
    size_t index = self->open_count;
    while (index && slice_at(self, index - 1)->owner != owner)
        index--;
    index = (index ? index : self->open_count) - 1;
    const struct open_slice taken = *slice_at(self, index);
    for (self->open_count--; index < self->open_count; index++)
        *slice_at(self, index) = *slice_at(self, index + 1);
    return taken;
}

static void end_on_lane(const struct scope *self, uint64_t owner) {
    const weft_arg list[] = {{.type = WEFT_OPTION_TRACK, .value.u = use_lane(owner, false)}, {0}};
    if (list[0].value.u)
        weft_site_emit(point_of(self->category, self->name).site, WEFT_KIND_END, list);
}

static PyObject *scope_exit(PyObject *object, PyObject *const *arguments, Py_ssize_t count) {
    (void)arguments, (void)count;
    struct scope *self = (struct scope *)object;
    if (self->open_count) {
        const struct open_slice slice = take_open_slice(self);
        if (slice.token)
            weft_scope_close(slice.token);
        else
            end_on_lane(self, slice.owner);
    }
    Py_RETURN_NONE;
}

static PyObject *scope_decorate(PyObject *self, PyObject *arguments, PyObject *named) {
    PyObject *function;
    if (!PyArg_ParseTupleAndKeywords(arguments, named, "O:scope", (char *[]){"", NULL}, &function))
        return NULL;
    PyObject *module = PyImport_ImportModule("weft._scopes");
    PyObject *wrapper = module ? PyObject_CallMethod(module, "decorate", "OO", self, function) : NULL;
    Py_XDECREF(module);
    return wrapper;
}

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

static PyTypeObject scope_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "weft.scope",
    .tp_doc = "scope(category, name, /, **arguments)\n--\n\nA slice around a `with` block, or around each "
              "call of a function that it decorates.",
    .tp_basicsize = sizeof(struct scope),
    .tp_itemsize = sizeof(PyObject *),
    .tp_vectorcall = scope_construct,
    .tp_dealloc = scope_dealloc,
    .tp_call = scope_decorate,
    .tp_methods = (PyMethodDef[]){{"__enter__", scope_enter, METH_NOARGS, NULL},
                                  {"__exit__", AS_METHOD(scope_exit), METH_FASTCALL, NULL},
                                  {"_copy", scope_copy, METH_O, NULL},
                                  {0}},
};

/* ---- Quick bound methods ----
 *
 * A `with` statement binds __enter__ and __exit__ to its object each time. Python's own bound methods are
 * watched by the garbage collector, and making those two cost as much as a whole empty context manager. These
 * are plain, and reused. */

struct bound {
    PyObject head;
    vectorcallfunc call;
    PyObject *scope;
};

#define MAX_SPARE_BOUNDS 64

static struct bound *spare_bounds[MAX_SPARE_BOUNDS];
static int spare_bound_count;

static void bound_dealloc(PyObject *object) {
    PyObject *scope = ((struct bound *)object)->scope;
    if (spare_bound_count < MAX_SPARE_BOUNDS)
        spare_bounds[spare_bound_count++] = (struct bound *)object;
    else
        PyObject_Free(object);
    Py_DECREF(scope);
}

static PyTypeObject bound_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "weft._record.BoundMethod",
    .tp_basicsize = sizeof(struct bound),
    .tp_dealloc = bound_dealloc,
    .tp_flags = Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(struct bound, call),
    .tp_call = PyVectorcall_Call,
};

static PyObject *call_enter(PyObject *bound, PyObject *const *arguments, size_t count, PyObject *keys) {
    (void)arguments, (void)count, (void)keys;
    return scope_enter(((struct bound *)bound)->scope, NULL);
}

static PyObject *call_exit(PyObject *bound, PyObject *const *arguments, size_t count, PyObject *keys) {
    (void)count, (void)keys;
    return scope_exit(((struct bound *)bound)->scope, arguments, 0);
}

/* It stands in the class for an ordinary method, which is what the class itself still gives. */
struct binder {
    PyObject head;
    vectorcallfunc call;
    PyObject *method;
};

static PyObject *binder_get(PyObject *object, PyObject *scope, PyObject *type) {
    (void)type;
    const struct binder *binder = (struct binder *)object;
    if (!scope || !Py_IS_TYPE(scope, &scope_type))
        return Py_NewRef(binder->method);
    struct bound *bound =
        spare_bound_count
            ? (struct bound *)PyObject_Init(&spare_bounds[--spare_bound_count]->head, &bound_type)
            : PyObject_New(struct bound, &bound_type);
    if (bound) {
        bound->call = binder->call;
        bound->scope = Py_NewRef(scope);
    }
    return (PyObject *)bound;
}

static PyTypeObject binder_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "weft._record.Binder",
    .tp_basicsize = sizeof(struct binder),
    .tp_descr_get = binder_get,
};

static bool bind_quickly(const char *name, vectorcallfunc call) {
    struct binder *binder = PyObject_New(struct binder, &binder_type);
    if (!binder)
        return false;
    binder->call = call;
    binder->method = Py_XNewRef(PyDict_GetItemString(scope_type.tp_dict, name));
    const bool ok = binder->method && PyDict_SetItemString(scope_type.tp_dict, name, &binder->head) == 0;
    PyType_Modified(&scope_type);
    Py_DECREF(binder);
    return ok;
}

/* ---- The other calls ---- */

static PyObject *instant(PyObject *module, PyObject *const *arguments, Py_ssize_t count, PyObject *keys) {
    (void)module;
    struct point point;
    struct arg_list list;
    if (!check_names("instant", arguments, count))
        return NULL;
    if (begin_event(arguments[0], arguments[1], &point, &list)) {
        add_named_values(&list, keys, arguments + 2);
        weft_site_emit(point.site, WEFT_KIND_INSTANT, ended(&list));
        Py_XDECREF(list.held);
    }
    Py_RETURN_NONE;
}

static PyObject *counter(PyObject *module, PyObject *arguments, PyObject *named) {
    (void)module;
    PyObject *category, *name, *value, *unit = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, named, "UUO|O:counter",
                                     (char *[]){"category", "name", "value", "unit", NULL}, &category, &name,
                                     &value, &unit))
        return NULL;
    const double real = PyFloat_AsDouble(value); /* A mistake shows whether or not anything records. */
    struct point point;
    struct arg_list list;
    if (PyErr_Occurred())
        return NULL;
    if (begin_event(category, name, &point, &list)) {
        if (!add_number(&list, NULL, WEFT_OPTION_VALUE_INT, WEFT_OPTION_VALUE_DOUBLE, value))
            list.items[list.count++] = (weft_arg){.type = WEFT_OPTION_VALUE_DOUBLE, .value.d = real};
        if (unit != Py_None)
            add_text(&list, NULL, WEFT_OPTION_UNIT, unit);
        weft_site_emit(point.site, WEFT_KIND_COUNTER, ended(&list));
        Py_XDECREF(list.held);
    }
    Py_RETURN_NONE;
}

static PyObject *enabled(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *category = NULL;
    if (!PyArg_ParseTuple(arguments, "|z:enabled", &category))
        return NULL;
    return PyBool_FromLong(category ? weft_category_enabled(category) : weft_tracing_enabled());
}

static PyObject *set_thread_name(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s:set_thread_name", &name))
        return NULL;
    thread_is_named = true;
    weft_thread_set_name(name);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"instant", AS_METHOD(instant), METH_FASTCALL | METH_KEYWORDS,
     "instant(category, name, /, **arguments)\n--\n\nMarks a moment on the calling thread."},
    {"counter", AS_METHOD(counter), METH_VARARGS | METH_KEYWORDS,
     "counter(category, name, value, unit=None)\n--\n\nRecords a value of one of the process's counters."},
    {"enabled", enabled, METH_VARARGS,
     "enabled(category=None, /)\n--\n\nWhether anything is being recorded, or that category."},
    {"set_thread_name", set_thread_name, METH_VARARGS,
     "set_thread_name(name, /)\n--\n\nNames the calling thread in the trace."},
    {0}};

PyMODINIT_FUNC PyInit__record(void);

PyMODINIT_FUNC PyInit__record(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._record", .m_size = -1,
                                     .m_methods = functions};
    modules = Py_NewRef(PyImport_GetModuleDict());
    const bool ok = (site_of_key = PyDict_New()) && (lane_of_owner = PyDict_New()) &&
                    (threading_name = PyUnicode_InternFromString("threading")) &&
                    (asyncio_name = PyUnicode_InternFromString("asyncio"));
    PyObject *module = ok ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddType(module, &scope_type) < 0 || PyType_Ready(&binder_type) < 0 ||
                   PyType_Ready(&bound_type) < 0 || !bind_quickly("__enter__", call_enter) ||
                   !bind_quickly("__exit__", call_exit)))
        Py_CLEAR(module);
    return module;
}
