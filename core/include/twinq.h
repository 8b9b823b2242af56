/* twinq: one compute API over CUDA and Vulkan.
 *
 * `<twinq.h>` includes all that a portable program needs. Only a program that also calls CUDA or Vulkan
 * itself needs `<twinq_cuda.h>` or `<twinq_vulkan.h>`. The rules below hold for every call.
 *
 * Errors: a call that can fail returns a twq_status, which is 0 on success, and twq_last_error then describes
 * the failure. Arguments are always checked, by the same code for both backends. A refused call has no
 * effect, except that a call which creates an object sets its result to NULL. Any call may give
 * TWQ_ERROR_INVALID, run out of memory, find its device lost or meet a driver error, so each call's comment
 * names only the errors that are particular to it. The library never aborts. It prints only about a trace
 * or a tuning file that the environment variables `TWINQ_TRACE` and `TWINQ_TUNING` asked for.
 *
 * Pointers: a call copies all that it is given by pointer before it returns, strings and arrays included. The
 * exceptions are twq_buffer_desc.host_memory and the program's own objects that it asks twinq to wrap.
 *
 * Options: they come in a struct whose name ends in `_desc`, best written with TWQ_DESC. A field that is left
 * out is zero, and a NULL desc leaves out every field. Zero selects the default wherever it has no meaning of
 * its own: a size of 0, for example, is simply empty.
 *
 * Versions: a struct that begins with `struct_size` may grow at its end in a later version, and every other
 * struct is frozen. A program therefore keeps working with later libraries. An older library refuses a desc
 * with TWQ_ERROR_UNSUPPORTED if it sets a field that the library does not know, and fills such a field of a
 * result with zero. Every call exists since version 0.1, unless its comment names a later one. Before a call
 * fills a struct, set its size:
 *
 *     twq_device_info info = {.struct_size = sizeof info};
 *
 * Lifetime: any object may be destroyed at any time and in any order. Destroying ends the program's use of
 * the handle, while pending work, graphs and child objects keep alive whatever they still need. Destroying
 * NULL does nothing.
 *
 * Threads: twinq starts no threads of its own, and no object is tied to the thread that created it. The
 * comment of each exported call ends with its rule, and the inline calls, which only build values, are all
 * safe. "Safe" means that any number of threads may make the call at once, on the same objects too.
 * "Exclusive use" means that no other thread may use that object during the call; this concerns queues, and
 * graphs until they are sealed. No thread may use a handle while or after another destroys it. */
#ifndef TWINQ_H
#define TWINQ_H

#include "twinq/attention.h"
#include "twinq/base.h"
#include "twinq/buffer.h"
#include "twinq/choice.h"
#include "twinq/compile.h"
#include "twinq/context.h"
#include "twinq/convolution.h"
#include "twinq/device.h"
#include "twinq/format.h"
#include "twinq/gemm.h"
#include "twinq/graph.h"
#include "twinq/image.h"
#include "twinq/kernel.h"
#include "twinq/queue.h"
#include "twinq/reduce.h"
#include "twinq/scan.h"
#include "twinq/sort.h"
#include "twinq/trace.h"
#include "twinq/tuning.h"

#endif
