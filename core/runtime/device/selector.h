/* Device selectors, as twinq/device.h describes them. */
#ifndef TWINQ_RUNTIME_DEVICE_SELECTOR_H
#define TWINQ_RUNTIME_DEVICE_SELECTOR_H

#include "backend.h"

typedef struct selector {
    const char *whole;
    twq_backend backend; /* 0: any */
    const char *pattern; /* what follows the backend; "" matches every device */
} selector;

/* Points into `spelled`. */
selector selector_parse(const char *spelled);

/* A hidden device matches only its UUID, and the id that a search by UUID gives. */
bool selector_matches(const selector *wanted, const adapter *entry);

#endif
