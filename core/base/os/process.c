#include "base/os/process.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/library.h"

/* Registers a function to run when the calling thread ends. The C library has this for the destructors of C++
 * thread_local objects, and declares it in no header. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *address_in_library);

static bool forked;
static atomic_bool exiting;           /* the first stage of the exit has begun */
static atomic_bool drivers_shut_down; /* and the second */
static _Atomic(void (*)(void)) preparation;

long process_id(void) {
    return getpid();
}

static void note_fork(void) {
    forked = true;
}

void process_watch_forks(void) {
    static atomic_flag watching = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&watching)) {
        pthread_atfork(NULL, NULL, note_fork);
    }
}

bool process_is_forked_child(void) {
    return forked;
}

static void prepare_for_exit(void) {
    void (*prepare)(void) = atomic_load(&preparation);
    if (prepare && !process_is_forked_child() && !atomic_load(&drivers_shut_down)) {
        prepare();
    }
}

/* The exit handler of the first stage. */
static void begin_exit(void) {
    if (!atomic_exchange(&exiting, true)) {
        prepare_for_exit();
    }
}

/* The exit handler of the second stage. */
static void begin_driver_shutdown(void) {
    atomic_store(&exiting, true);
    prepare_for_exit();
    atomic_store(&drivers_shut_down, true);
}

/* Runs when a watched thread ends or calls exit. exit runs the calling thread's destructors before any
 * handler, so the handler that is registered here is the newest, and runs first. If only the thread is
 * ending, the handler stays in the list until the process exits. */
static void end_thread(void *unused) {
    (void)unused;
    atexit(begin_exit);
}

RUNS_AT_LOAD void process_watch_thread(void) {
    static _Thread_local bool watched;
    if (!watched) {
        watched = true;
        __cxa_thread_atexit_impl(end_thread, NULL, &exiting);
    }
}

void process_precede_drivers(void (*prepare)(void)) {
    atomic_store(&preparation, prepare);
    atexit(begin_driver_shutdown);
}

bool process_is_exiting(void) {
    return atomic_load(&exiting);
}

bool process_drivers_have_shut_down(void) {
    return atomic_load(&drivers_shut_down);
}

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers */

/* The value of an entry in a loaded file's dynamic section, or 0 if it has no such entry. */
static ElfW(Addr) find_dynamic_entry(const struct link_map *file, ElfW(Sxword) tag) {
    const ElfW(Dyn) *entry = file->l_ld;
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag) {
        entry++;
    }
    return entry && entry->d_tag == tag ? entry->d_un.d_ptr : 0;
}

/* Runs the executable's destructors, but those of no library. In a position-independent executable, one of
 * these runs the program's remaining exit handlers and the destructors of its C++ globals. */
static void finalize_executable(void) {
    struct link_map *executable = NULL;
    dlinfo(dlopen(NULL, RTLD_NOW), RTLD_DI_LINKMAP, &executable);
    void (**destructors)(void) =
        (void (**)(void))(executable->l_addr + find_dynamic_entry(executable, DT_FINI_ARRAY));
    size_t count = find_dynamic_entry(executable, DT_FINI_ARRAYSZ) / sizeof *destructors;
    for (size_t i = count; i-- > 0;) {
        destructors[i]();
    }
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* An exit handler that runs before the driver's. Those cannot be taken off the C library's list, so a forked
 * child does the rest of exit's work here and ends without reaching them. */
static void end_forked_child(int status, void *unused) {
    (void)unused;
    if (process_is_forked_child()) {
        finalize_executable();
        fflush(NULL);
        _exit(status);
    }
}

void process_shield_from_children(void) {
    /* A handler from on_exit, unlike one from atexit, stays registered when its library is unloaded. */
    library_keep_self();
    on_exit(end_forked_child, NULL);
}
