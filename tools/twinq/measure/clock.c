#include "measure/clock.h"

#include "base/os/clock.h"

double host_seconds(void) {
    return (double)clock_nanoseconds() / (double)NANOSECONDS_PER_SECOND;
}
