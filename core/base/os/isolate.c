/* The task runs on another stack, and not on another thread, for two reasons. If a library's constructor
 * creates a kernel, it holds the dynamic loader's lock, and another thread would wait for that forever. And
 * the error message and the program's message callback belong on the caller's thread. */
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

/* Only the pages that a task touches take up memory. The lowest part of the stack is a guard, which faults
 * if the stack overflows. */
#define STACK_BYTES (64 * MIB)
#define GUARD_BYTES MIB

/* Some drivers' compilers abort when an allocation fails, so no task starts unless this
 * much memory is available. */
#define HEADROOM_BYTES (128 * MIB)

/* AddressSanitizer must be told when the stack changes. These functions are null in a program without it. */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **saved, const void *stack, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *saved, const void **old_stack,
                                                           size_t *old_size);

typedef struct isolated_task {
    task_function *function;
    void *argument;
    twq_status status;
} isolated_task;

/* Passes the task to run_starting_task, since makecontext cannot pass a pointer as an argument. */
static _Thread_local isolated_task *starting;

/* One stack is kept for the next task, which saves mapping it and faulting its pages in again. */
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
    if (stack) {
        return stack;
    }
    stack = map_memory(STACK_BYTES);
    if (stack) {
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

static void sanitizer_start_switch(void **saved, const void *stack, size_t size) {
    if (__sanitizer_start_switch_fiber) {
        __sanitizer_start_switch_fiber(saved, stack, size);
    }
}

static void sanitizer_finish_switch(void *saved, const void **old_stack, size_t *old_size) {
    if (__sanitizer_finish_switch_fiber) {
        __sanitizer_finish_switch_fiber(saved, old_stack, old_size);
    }
}

/* The first function on the new stack. It is not instrumented, because its last call makes AddressSanitizer
 * free the frame that it would have given this function. */
__attribute__((no_sanitize_address)) static void run_starting_task(void) {
    isolated_task *task = starting;
    const void *caller_stack = NULL;
    size_t caller_size = 0;
    sanitizer_finish_switch(NULL, &caller_stack, &caller_size);
    fesetenv(FE_DFL_ENV);
    task->status = catch_exceptions(task->function, task->argument);
    sanitizer_start_switch(NULL, caller_stack, caller_size);
}

/* This is swapcontext written out, because AddressSanitizer warns about that function. getcontext(&caller)
 * returns twice: at once, and again when the task has ended. */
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
        sanitizer_start_switch(&saved, stack, STACK_BYTES);
        setcontext(&callee);
    }
    sanitizer_finish_switch(saved, NULL, NULL);
}

twq_status isolate(task_function *task, void *argument) {
    TRY(require_free_memory(HEADROOM_BYTES + (atomic_load(&spare_stack) ? 0 : STACK_BYTES)));
    char *stack = take_stack();
    if (!stack) {
        return fail_for_memory(STACK_BYTES);
    }
    /* For the name "C", the C library returns a static object, which must not be freed. */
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
