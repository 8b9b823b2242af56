#include "base/os/handle.h"

#include <fcntl.h>
#include <unistd.h>

os_handle os_handle_copy(os_handle handle) {
    return fcntl(handle, F_DUPFD_CLOEXEC, 0);
}

void os_handle_close(os_handle handle) {
    if (handle != NO_OS_HANDLE) {
        close(handle);
    }
}
