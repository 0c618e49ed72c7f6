/* One page is slow in one of its children, because of an argument:
 *
 *     weft record -o pages.weft -- build/release/examples/slow_child
 *     weft report pages.weft
 *     weft why pages.weft --slowest page
 */
#include <weft/trace.h>

#include "work.h"

static void sort_rows(int rows) {
    WEFT_SCOPE("db", "sort_rows");
    work_for_us(rows * 10);
}

static void fetch(int rows) {
    WEFT_SCOPE("db", "fetch");
    work_for_us(200);
    sort_rows(rows);
}

static void render(void) {
    WEFT_SCOPE("web", "render");
    work_for_us(500);
}

int main(void) {
    for (int id = 0; id < 30; id++) {
        const int rows = id == 17 ? 20000 : 10 + id % 7;
        WEFT_SCOPE("web", "page", WEFT_INT("id", id), WEFT_INT("rows", rows));
        fetch(rows);
        render();
    }
    return 0;
}
