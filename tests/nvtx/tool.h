/* A stand-in for Nsight: an NVTX injection library that records what it is told. A test links it, names it in
 * NVTX_INJECTION64_PATH before the first call of twinq, and reads `tool_seen`. It is not thread-safe. */
#ifndef TWINQ_TESTS_NVTX_TOOL_H
#define TWINQ_TESTS_NVTX_TOOL_H

#include <stdbool.h>

#define TOOL_LIBRARY "libnvtx_tool.so"

enum { TOOL_TEXT_BYTES = 1024 };

typedef struct tool_record {
    char ranges[TOOL_TEXT_BYTES]; /* such as "(outer(inner))" */
    char names[TOOL_TEXT_BYTES];  /* such as "stream work;pointer x;" */
    long resources;               /* the named resources that exist */
} tool_record;

extern tool_record tool_seen;

#endif
