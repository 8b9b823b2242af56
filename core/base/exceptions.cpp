/* This is the only C++ in the library, because C cannot catch an exception. */
#include <exception>
#include <new>
#include <twinq.h>

extern "C" {
#include "base/error.h"
#include "base/exceptions.h"
}

twq_status catch_exceptions(task_function *task, void *argument) {
    try {
        return task(argument);
    } catch (const std::bad_alloc &) {
        return FAIL(TWQ_ERROR_OUT_OF_HOST_MEMORY, "out of host memory in a compiler or a driver");
    } catch (const std::exception &exception) {
        return FAIL(TWQ_ERROR_DRIVER, "a compiler or a driver threw an exception: %s", exception.what());
    } catch (...) {
        return FAIL(TWQ_ERROR_DRIVER, "a compiler or a driver threw an exception");
    }
}
