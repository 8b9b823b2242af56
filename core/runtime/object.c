#include "runtime/object.h"

void object_destroy(object *self) {
    if (!process_drivers_have_shut_down()) {
        self->destroy(self);
        return;
    }
    /* The process is exiting and the drivers cannot be called, so nothing is freed. The object goes
     * into a list that keeps it reachable, so that a leak checker does not report an object that
     * the program did destroy. */
    static _Atomic(object *) abandoned;
    self->next_abandoned = atomic_exchange(&abandoned, self);
}
