/* The native executor runs a SELECT on the store's columns, where SQLite would take it one row at a time.
 *
 * SQLite stays the judge of the language. It prepares every statement first, so the executor sees only valid
 * ones and never reports an error. Whenever it meets something that it does not fully understand, even
 * halfway through the rows, it gives up with a reason, and SQLite runs the statement from the start.
 *
 * Take this query on the time that each kind of slice spends in its children:
 *
 *     select p.name, sum(c.dur / 1000) from slice c join slice p on p.id = c.parent_id
 *     where c.depth > 0 group by 1 order by 2 desc limit 5
 *
 * 1. Parsing (sql/parser) makes a tree of the text.
 * 2. Binding (bind/) resolves its names. Each table in FROM becomes a source, here c and p. Views and
 *    subqueries that only filter and join are merged into the query, and SQLite's rules for comparing types
 *    are written into the tree.
 * 3. Planning (join/plan.h) samples the sources, and chooses to scan c, since p can then be reached by its
 *    id.
 * 4. The scan (source_scan.h) turns `c.depth > 0` into a test of the packed column. It gives batches
 *    (batch.h) of up to 1,024 rows. A batch holds row numbers, and no values:
 *
 *        c:  1  2  3  5
 *
 * 5. The join (join/join.h) reads c.parent_id for those rows, and adds p's:
 *
 *        c:  1  2  3  5
 *        p:  0  1  0  4
 *
 * 6. Grouping (group/grouping.h) asks for its key and its operand. Each is worked out for the whole batch
 *    (evaluate/evaluate.h), as a vector (vector.h) of 64-bit cells. A text is its id (pool.h), so it is
 *    grouped as an integer is:
 *
 *        p.name:        17  23  17  17
 *        c.dur / 1000:  40  12   9  31
 *
 *    Steps 4 to 6 run on all cores (feed.h), each thread with groups of its own, which are merged at the end.
 * 7. The groups are a list of rows (row_list.h), each a row of c, of p, and of the column of sums. That list
 *    is cut to those that can be among the first five (collect.h), and sorted (sort.h). Only then are five
 *    names looked up.
 *
 * run.h has the order of these steps for any query, with its subqueries and windows. */
#ifndef SQL_EXECUTOR_EXECUTOR_H
#define SQL_EXECUTOR_EXECUTOR_H

#include "sql/executor/request.h"
#include "sql/executor/vector.h"

/* The rows of a statement. */
struct exec_answer;

/* Returns NULL to leave the statement to SQLite. Either way `account` is given, for people, what ran where
 * and why. */
struct exec_answer *executor_answer(struct sql_connection *connection, struct exec_request request,
                                    struct buffer *account);
void exec_answer_close(struct exec_answer *answer);

uint32_t exec_answer_rows(const struct exec_answer *answer);
/* Moves on to the next rows, at most VECTOR_ROWS, and sets *count to how many; to 0 after the last. Returns
 * SQLite's code. */
int exec_answer_next(struct exec_answer *answer, uint32_t *count);
/* A column of those rows. */
const struct exec_vector *exec_answer_vector(const struct exec_answer *answer, int column);
/* What the cell of a text or a blob stands for. A NUL follows it, and it lasts as long as the answer. */
struct text exec_answer_text(const struct exec_answer *answer, int64_t cell);
/* Binds the columns of one of those rows to the first parameters of a statement. Returns SQLite's code. */
int exec_answer_bind_row(const struct exec_answer *answer, uint32_t row, sqlite3_stmt *statement);
/* Makes a cell of one of those rows the result of a call. */
void exec_answer_return(const struct exec_answer *answer, uint32_t row, int column, sqlite3_context *call);
/* The type that CREATE TABLE ... AS would declare for a column, or NULL if that is in doubt. */
const char *exec_answer_declared_type(const struct exec_answer *answer, int column);

/* Call it when a table that SQLite holds may have changed. */
void executor_forget_tables(struct sql_connection *connection);

#endif
