#include "runtime/object.h"

void object_destroy(object *self) {
    if (!process_drivers_have_shut_down()) {
        self->destroy(self);
        return;
    }
    /* The object's memory ends with the process. Until then it stays in a list, so that a leak checker does
     * not report what the program did destroy. */
    static _Atomic(object *) abandoned;
    self->next_abandoned = atomic_exchange(&abandoned, self);
}
