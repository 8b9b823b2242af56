#include "nvtx/tool.h"

#include <nvtx3/nvToolsExtCuda.h>
#include <stdio.h>
#include <string.h>

tool_record tool_seen;

static void append(char *to, const char *before, const char *text, const char *after) {
    size_t length = strlen(to);
    snprintf(to + length, TOOL_TEXT_BYTES - length, "%s%s%s", before, text, after);
}

static int push_range(const char *label) {
    append(tool_seen.ranges, "(", label, "");
    return 0;
}

static int pop_range(void) {
    append(tool_seen.ranges, "", "", ")");
    return 0;
}

static void name_stream(CUstream stream, const char *name) {
    (void)stream;
    append(tool_seen.names, "stream ", name, ";");
}

static nvtxResourceHandle_t create_resource(nvtxDomainHandle_t domain, nvtxResourceAttributes_t *attributes) {
    (void)domain;
    bool is_pointer = attributes->identifierType == NVTX_RESOURCE_TYPE_GENERIC_POINTER;
    append(tool_seen.names, is_pointer ? "pointer " : "handle ", attributes->message.ascii, ";");
    tool_seen.resources++;
    return (nvtxResourceHandle_t)&tool_seen;
}

static void destroy_resource(nvtxResourceHandle_t resource) {
    (void)resource;
    tool_seen.resources--;
}

static void attach(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module, int id,
                   NvtxFunctionPointer function) {
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    callbacks->GetModuleFunctionTable(module, &table, &size);
    *table[id] = function;
}

/* NVTX calls this once it has loaded the library. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) { /* NOLINT(readability-identifier-naming) */
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    attach(callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, (NvtxFunctionPointer)push_range);
    attach(callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, (NvtxFunctionPointer)pop_range);
    attach(callbacks, NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_NameCuStreamA, (NvtxFunctionPointer)name_stream);
    attach(callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainResourceCreate,
           (NvtxFunctionPointer)create_resource);
    attach(callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainResourceDestroy,
           (NvtxFunctionPointer)destroy_resource);
    return 1;
}
