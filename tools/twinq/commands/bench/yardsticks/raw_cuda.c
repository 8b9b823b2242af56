/* The chain of launches through CUDA's driver API. */
#include "commands/bench/yardsticks/cuda_driver.h"
#include "commands/bench/yardsticks/raw.h"

enum { CAPTURE_THREAD_LOCAL = 1 };

/* The equivalent of shaders/tick.comp in PTX, which the driver can load without a compiler. */
static const char TICK_PTX[] = ".version 6.3\n"
                               ".target sm_60\n"
                               ".address_size 64\n"
                               ".visible .entry tick(.param .u64 counter, .param .u32 ticks) {\n"
                               "    .reg .u64 address;\n"
                               "    .reg .u32 left, value;\n"
                               "    .reg .pred done;\n"
                               "    ld.param.u64 address, [counter];\n"
                               "    ld.param.u32 left, [ticks];\n"
                               "    cvta.to.global.u64 address, address;\n"
                               "next:\n"
                               "    setp.eq.u32 done, left, 0;\n"
                               "    @done ret;\n"
                               "    ld.volatile.global.u32 value, [address];\n"
                               "    add.u32 value, value, 1;\n"
                               "    st.volatile.global.u32 [address], value;\n"
                               "    sub.u32 left, left, 1;\n"
                               "    bra next;\n"
                               "}\n";

typedef struct raw_cuda {
    const cuda_driver *driver;
    uint32_t count;
    void *counter;
    void *module, *function, *graph, *executable;
} raw_cuda;

static void release(void *state) {
    raw_cuda *raw = state;
    if (raw->executable) {
        raw->driver->destroy_executable(raw->executable);
    }
    if (raw->graph) {
        raw->driver->destroy_graph(raw->graph);
    }
    if (raw->module) {
        raw->driver->unload_module(raw->module);
    }
    free(raw);
}

static void launch_all(bench *b, raw_cuda *raw) {
    uint32_t ticks = 1;
    void *arguments[] = {(void *)&raw->counter, &ticks};
    int result = 0;
    for (uint32_t i = 0; i < raw->count && !result; i++) {
        result =
            raw->driver->launch(raw->function, 1, 1, 1, 1, 1, 1, 0, raw->driver->stream, arguments, NULL);
    }
    cuda_driver_try(b, raw->driver, result);
}

static void enqueue_plain(bench *b, const job *work, twq_queue *queue) {
    (void)queue; /* the launches go to the CUDA stream behind this queue */
    launch_all(b, work->state);
}

static void enqueue_graph(bench *b, const job *work, twq_queue *queue) {
    (void)queue;
    const raw_cuda *raw = work->state;
    cuda_driver_try(b, raw->driver, raw->driver->launch_graph(raw->executable, raw->driver->stream));
}

static void capture_graph(bench *b, raw_cuda *raw) {
    const cuda_driver *driver = raw->driver;
    if (!cuda_driver_try(b, driver, driver->begin_capture(driver->stream, CAPTURE_THREAD_LOCAL))) {
        return;
    }
    launch_all(b, raw);
    if (cuda_driver_try(b, driver, driver->end_capture(driver->stream, &raw->graph))) {
        cuda_driver_try(b, driver, driver->instantiate(&raw->executable, raw->graph, 0));
    }
}

void raw_cuda_jobs(bench *b, uint32_t count, job *plain, job *replayed) {
    const cuda_driver *driver = cuda_driver_open(b);
    if (!driver) {
        return;
    }
    raw_cuda *raw = bench_own(b, allocate(1, sizeof *raw), release);
    *raw = (raw_cuda){.driver = driver, .count = count, .counter = cuda_address(b, plain->output)};
    if (cuda_driver_try(b, driver, driver->load_module(&raw->module, TICK_PTX)) &&
        cuda_driver_try(b, driver, driver->get_function(&raw->function, raw->module, "tick"))) {
        capture_graph(b, raw);
    }
    plain->enqueue = enqueue_plain;
    plain->state = raw;
    replayed->enqueue = enqueue_graph;
    replayed->state = raw;
}
