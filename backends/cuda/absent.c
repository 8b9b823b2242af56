/* The CUDA backend of a build without the CUDA Toolkit. It has no devices, but it can still translate a
 * shader to CUDA source. */
#include "backend.h"
#include "backends/cuda/translate/translate.h"

#define NOT_BUILT \
    "this twinq was built without the CUDA Toolkit: install version 12.2 or later, and build again"

static twq_status report_no_devices(const twq_context_desc *desc, backend_driver **driver,
                                    driver_report *report) {
    (void)desc;
    *driver = NULL;
    *report = (driver_report){.version = "", .diagnosis = NOT_BUILT};
    return TWQ_OK;
}

static twq_status translate_only(const compile_request *request, bytes *code) {
    if (request->target != TARGET_SOURCE) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, NOT_BUILT);
    }
    return translate_shader(request->module,
                            &(translate_options){request->architecture, request->checks, request->is_epilogue,
                                                 request->overlaps_launch, request->resident_groups},
                            code);
}

const backend cuda_backend = {
    .name = "cuda",
    .api_name = "CUDA",
    .capabilities.wins_ranking_ties = true,
    .driver_open = report_no_devices,
    .compile = translate_only,
};
