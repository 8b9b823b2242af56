/* An epilogue is a GLSL function of the program's, which an operation applies to each element of its result:
 *
 *     float epilogue(float value, uint row, uint column, uint batch)
 *
 * It is built as a whole shader, so it is validated, reflected and rewritten as any other. The `main` that is
 * added to it passes the function's arguments and its result through one global uvec4, the "exchange
 * variable": the bits of the value, the row, the column and the batch.
 *
 * A shader of the library's that can be fused with an epilogue declares the same variable, and an empty
 * function of the name EPILOGUE_HOOK. Linking puts the epilogue's `main` in that function's place. */
#ifndef TWINQ_SHADER_EPILOGUE_H
#define TWINQ_SHADER_EPILOGUE_H

#include "shader/shader.h"
#include "shader/spirv/spirv.h"

#define EPILOGUE_EXCHANGE "twinq_exchange"
#define EPILOGUE_HOOK "twinq_run_epilogue"

enum {
    EPILOGUE_MAX_SLOTS = 32,
    EPILOGUE_MAX_PARAMS_BYTES = 256,
    /* In a linked shader, the library's own bindings come before this one of set 0. This one is a buffer that
     * holds the epilogue's params, and the epilogue's slots are the last ones of all. */
    EPILOGUE_PARAMS_BINDING = 4,
};

/* Adds `main` to the program's text. The caller frees the result. */
twq_status epilogue_complete_source(const char *function, bytes *source);

/* If the message of a failure to compile that source is about the part that was added, explains it. Returns
 * the status. */
twq_status epilogue_explain(twq_status status);

/* Refuses a shader that does more than compute a value from its arguments, its params and buffers that it
 * only reads. */
twq_status epilogue_check(const shader *module);

bool epilogue_is_exchange(const spirv_module *module, const spirv_instruction *variable);

/* Makes one shader of a library shader and an epilogue. The caller frees it whatever the outcome. */
twq_status epilogue_link(const shader *host, const shader *epilogue, shader *linked);

#endif
