/* What the executor keeps from one statement of a connection to the next. */
#ifndef SQL_EXECUTOR_STATE_H
#define SQL_EXECUTOR_STATE_H

#include "sql/executor/table_copies.h"

struct executor {
    struct exec_pool pool;
    struct table_copies copies;
    bool are_copies_stale;
    bool is_running;
    int open_answers;
};

#endif
