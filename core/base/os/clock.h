/* The host's clock. */
#ifndef TWINQ_BASE_OS_CLOCK_H
#define TWINQ_BASE_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* The time since some fixed moment. It never goes back. */
uint64_t clock_nanoseconds(void);

/* Suspends the calling thread. A signal may end the sleep early. */
void clock_sleep(uint64_t nanoseconds);

#endif
