/* What the tests of tables share: from a model to a file, and from one file to another. */
#ifndef TESTS_TABLES_STORES_H
#define TESTS_TABLES_STORES_H

#include "model/model.h"
#include "support/support.h"

/* Ends the model's file, finishes the model and destroys it. Returns `store`. */
struct store *finish_store(struct model *model, struct store *store);
/* Saves the store in the scratch folder, destroys it, and returns the file's path. */
const char *save_store(struct store *store, const char *name);
/* Runs `weft convert` with these inputs and flags, and returns the path of the .weftdb that it wrote. */
const char *convert(const char *arguments);

#endif
