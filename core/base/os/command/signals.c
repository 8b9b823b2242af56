#include "base/os/command/signals.h"

#include <signal.h>

#include "base/numbers.h"

static const int ENDING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
static void (*usual_handlers[COUNT_OF(ENDING_SIGNALS)])(int);
static volatile sig_atomic_t delayed_signal;

static void remember_signal(int number) {
    delayed_signal = number;
}

void signals_delay(void) {
    for (size_t i = 0; i < COUNT_OF(ENDING_SIGNALS); i++) {
        usual_handlers[i] = signal(ENDING_SIGNALS[i], remember_signal);
    }
}

void signals_deliver(void) {
    for (size_t i = 0; i < COUNT_OF(ENDING_SIGNALS); i++) {
        signal(ENDING_SIGNALS[i], usual_handlers[i]);
    }
    if (delayed_signal) {
        raise(delayed_signal);
    }
}

void signals_ignore_file_size_limit(void) {
    signal(SIGXFSZ, SIG_IGN);
}

void signals_raise_broken_pipe(void) {
    raise(SIGPIPE);
}
