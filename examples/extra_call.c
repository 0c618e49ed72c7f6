/* With any argument, a call that belongs before a loop is made inside it too:
 *
 *     mkdir before after
 *     for run in 1 2 3 4 5; do
 *         weft record -o before/$run.weft -- build/release/examples/extra_call
 *         weft record -o after/$run.weft -- build/release/examples/extra_call slow
 *     done
 *     weft diff before after --fail-above 5
 */
#include <weft/trace.h>

#include "work.h"

static void load_config(void) {
    WEFT_SCOPE("app", "load_config");
    work_for_us(250);
}

static void convert_row(void) {
    WEFT_SCOPE("app", "convert_row");
    work_for_us(50);
}

int main(int argc, char **argv) {
    (void)argv;
    WEFT_SCOPE("app", "export");
    for (int table = 0; table < 8; table++) {
        WEFT_SCOPE("app", "export_table");
        load_config();
        for (int row = 0; row < 25; row++) {
            if (argc > 1)
                load_config();
            convert_row();
        }
    }
    return 0;
}
