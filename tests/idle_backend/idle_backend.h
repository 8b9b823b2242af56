/* The part that the tests' stand-in backends have in common. */
#ifndef TWINQ_TESTS_IDLE_BACKEND_H
#define TWINQ_TESTS_IDLE_BACKEND_H

#include "backend.h"

/* The one device that the table's driver lists and opens. Describe it before creating a context. */
extern adapter idle_adapter;

/* Returns a table whose queues have always finished, and whose driver and devices need no cleaning up. The
 * caller fills in the names, and the other functions that its tests reach. */
backend idle_backend(void);

#endif
