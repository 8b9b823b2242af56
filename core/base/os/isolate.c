/* The task gets another stack and not another thread. A thread would wait forever for the dynamic loader when
 * a library's constructor creates a kernel, and would take the error message and the program's message
 * callback away from the caller's thread. */
#include "base/os/isolate.h"

#include <fenv.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/os/process.h"

/* Only the pages that a task touches take memory. The lowest part is a guard, which faults on overflow. */
#define STACK_BYTES (64 * MIB)
#define GUARD_BYTES MIB

/* Some drivers' compilers abort when an allocation fails, so none starts unless this much could be had. */
#define HEADROOM_BYTES (128 * MIB)

/* AddressSanitizer must be told when the stack changes. These are null in a program that does not use it. */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **saved, const void *stack, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *saved, const void **old_stack,
                                                           size_t *old_size);

typedef struct isolated_task {
    task_function *function;
    void *argument;
    twq_status status;
} isolated_task;

/* makecontext cannot pass a pointer. */
static _Thread_local isolated_task *starting;

/* Kept for the next task, which then finds its pages in place. */
static _Atomic(char *) spare_stack;

static char *map_memory(size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static twq_status fail_for_memory(uint64_t size) {
    return FAIL(TWQ_ERROR_OUT_OF_HOST_MEMORY,
                "out of host memory: a compiler or a driver may need %" PRIu64
                " MiB, which is more than the process can have (see ulimit -v and -d)",
                divide_up(size, MIB));
}

twq_status require_free_memory(uint64_t size) {
    char *trial = map_memory(size);
    if (!trial) {
        return fail_for_memory(size);
    }
    munmap(trial, size);
    return TWQ_OK;
}

static char *take_stack(void) {
    char *stack = atomic_exchange(&spare_stack, NULL);
    if (!stack && (stack = map_memory(STACK_BYTES))) {
        mprotect(stack, GUARD_BYTES, PROT_NONE);
    }
    return stack;
}

static void return_stack(char *stack) {
    char *surplus = atomic_exchange(&spare_stack, stack);
    if (surplus) {
        munmap(surplus, STACK_BYTES);
    }
}

static void announce_switch(void **saved, const void *stack, size_t size) {
    if (__sanitizer_start_switch_fiber) {
        __sanitizer_start_switch_fiber(saved, stack, size);
    }
}

static void confirm_switch(void *saved, const void **old_stack, size_t *old_size) {
    if (__sanitizer_finish_switch_fiber) {
        __sanitizer_finish_switch_fiber(saved, old_stack, old_size);
    }
}

/* The first function on the new stack. AddressSanitizer's frame for it would be gone before it returns. */
__attribute__((no_sanitize_address)) static void run_starting_task(void) {
    isolated_task *task = starting;
    const void *caller_stack = NULL;
    size_t caller_size = 0;
    confirm_switch(NULL, &caller_stack, &caller_size);
    fesetenv(FE_DFL_ENV);
    task->status = catch_exceptions(task->function, task->argument);
    announce_switch(NULL, caller_stack, caller_size);
}

/* This does what swapcontext does, of which AddressSanitizer would warn. */
static void run_on_stack(isolated_task *task, char *stack) {
    ucontext_t caller;
    ucontext_t callee;
    void *saved = NULL;
    volatile bool started = false;
    getcontext(&caller);
    if (!started) {
        started = true;
        starting = task;
        getcontext(&callee);
        callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
        callee.uc_link = &caller;
        makecontext(&callee, run_starting_task, 0);
        announce_switch(&saved, stack, STACK_BYTES);
        setcontext(&callee);
    }
    confirm_switch(saved, NULL, NULL);
}

twq_status isolate(task_function *task, void *argument) {
    TRY(require_free_memory(HEADROOM_BYTES + (atomic_load(&spare_stack) ? 0 : STACK_BYTES)));
    char *stack = take_stack();
    if (!stack) {
        return fail_for_memory(STACK_BYTES);
    }
    /* For the name "C", the C library returns a constant, which is not to be freed. */
    locale_t plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    int caller_cancellation = 0;
    fenv_t caller_mode;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &caller_cancellation);
    fegetenv(&caller_mode);
    locale_t caller_locale = uselocale(plain_locale);

    isolated_task isolated = {.function = task, .argument = argument};
    run_on_stack(&isolated, stack);

    uselocale(caller_locale);
    fesetenv(&caller_mode);
    pthread_setcancelstate(caller_cancellation, NULL);
    return_stack(stack);
    return isolated.status;
}

twq_status isolate_compiler(task_function *task, void *argument) {
    process_watch_thread();
    if (process_is_exiting()) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the process is exiting, and the compilers may have shut down: "
                                           "create kernels before main returns or exit is called");
    }
    return isolate(task, argument);
}
