/* Adding the monitor (shader/spirv/monitor) to a shader, with its library taken from the cache. */
#ifndef TWINQ_RUNTIME_KERNEL_MONITOR_H
#define TWINQ_RUNTIME_KERNEL_MONITOR_H

#include "runtime/device/context.h"
#include "shader/spirv/monitor/monitor.h"

/* `options` needs no builder. The result is NULL if there is nothing to monitor, or after a failure.
 * `compiled` is set if the library was not in the cache. */
twq_status monitored_create(twq_context *context, const shader *module, monitor_options options,
                            monitored_shader **result, bool *compiled);

/* It takes NULL too. */
void monitored_free(monitored_shader *monitored);

#endif
