#include "commands/bench/yardsticks/library.h"

#include "base/os/library.h"

void library_find(bench *b, void *library, const char *name, void *function) {
    if (!library_function(library, name, function)) {
        bench_skip(b, "%s", library_error());
    }
}
