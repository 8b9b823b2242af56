/* The operating system's handle to a GPU object, such as an allocation or a semaphore. One API exports the
 * object as a handle, and another API imports it. */
#ifndef TWINQ_BASE_OS_HANDLE_H
#define TWINQ_BASE_OS_HANDLE_H

/* Handles are file descriptors on this system. Each backend's os_handles.h tests this macro to choose its
 * API's handle types and extensions. */
#define OS_HANDLE_IS_FILE_DESCRIPTOR 1

typedef int os_handle;
enum { NO_OS_HANDLE = -1 };

/* A second handle to the same object, or NO_OS_HANDLE if the process has run out of handles. */
os_handle os_handle_copy(os_handle handle);

/* Does nothing for NO_OS_HANDLE. */
void os_handle_close(os_handle handle);

#endif
