#include "commands/bench/yardsticks/cuda_driver.h"

#include "base/os/gpu_software.h"
#include "base/os/library.h"
#include "commands/bench/yardsticks/library.h"

#include <twinq_cuda.h>

static void find_functions(bench *b, void *library, cuda_driver *driver) {
    library_find(b, library, "cuDriverGetVersion", (void *)&driver->get_version);
    library_find(b, library, "cuGetErrorName", (void *)&driver->get_error_name);
    library_find(b, library, "cuStreamGetCtx", (void *)&driver->get_context);
    library_find(b, library, "cuCtxSetCurrent", (void *)&driver->set_context);
    library_find(b, library, "cuMemcpyAsync", (void *)&driver->copy);
    library_find(b, library, "cuModuleLoadData", (void *)&driver->load_module);
    library_find(b, library, "cuModuleUnload", (void *)&driver->unload_module);
    library_find(b, library, "cuModuleGetFunction", (void *)&driver->get_function);
    library_find(b, library, "cuLaunchKernel", (void *)&driver->launch);
    library_find(b, library, "cuStreamBeginCapture_v2", (void *)&driver->begin_capture);
    library_find(b, library, "cuStreamEndCapture", (void *)&driver->end_capture);
    library_find(b, library, "cuGraphInstantiateWithFlags", (void *)&driver->instantiate);
    library_find(b, library, "cuGraphLaunch", (void *)&driver->launch_graph);
    library_find(b, library, "cuGraphDestroy", (void *)&driver->destroy_graph);
    library_find(b, library, "cuGraphExecDestroy", (void *)&driver->destroy_executable);
}

static void load_driver(bench *b) {
    void *library = library_open(CUDA_DRIVER_LIBRARY);
    if (!library) {
        bench_skip(b, "%s", library_error());
        return;
    }
    cuda_driver *driver = allocate(1, sizeof *driver);
    find_functions(b, library, driver);
    struct CUstream_st *stream = NULL;
    if (bench_try(b, twq_cuda_get_stream(b->cuda_queue, &stream)) &&
        cuda_driver_try(b, driver, driver->get_version(&driver->version)) &&
        cuda_driver_try(b, driver, driver->get_context(stream, &driver->context))) {
        driver->stream = stream;
        b->cuda_driver = driver;
    } else {
        free(driver);
    }
}

const cuda_driver *cuda_driver_open(bench *b) {
    if (!b->cuda_queue) {
        bench_skip(b, "CUDA does not see this device");
    }
    if (bench_is_ok(b) && !b->cuda_driver) {
        load_driver(b);
    }
    const cuda_driver *driver = b->cuda_driver;
    return bench_is_ok(b) && cuda_driver_try(b, driver, driver->set_context(driver->context)) ? driver : NULL;
}

bool cuda_driver_try(bench *b, const cuda_driver *driver, int result) {
    if (result) {
        const char *name = NULL;
        driver->get_error_name(result, &name);
        bench_fail(b, "the CUDA driver gave %s (%d)", name ? name : "an error", result);
    }
    return bench_is_ok(b);
}

void *cuda_address(bench *b, twq_range range) {
    void *start = NULL;
    return bench_try(b, twq_cuda_get_pointer(range.buffer, &start)) ? (char *)start + range.offset : NULL;
}
