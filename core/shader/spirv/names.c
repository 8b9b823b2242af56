/* The specification's names for opcodes, capabilities and the like, for messages. */

/* SPIR-V's header defines its name tables as inline functions with no external definition. Making them static
 * gives this file its own copies. */
#define SPV_ENABLE_UTILITY_CODE
#include <stdbool.h>
#pragma GCC diagnostic push
#ifdef __clang__
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif
#define inline static inline
#include <spirv/unified1/spirv.h>
#undef inline
#pragma GCC diagnostic pop

#include <spirv-tools/libspirv.h>

#include "shader/spirv/spirv.h"

const char *spirv_opcode_name(SpvOp opcode) {
    return spvOpcodeString(opcode);
}

const char *spirv_built_in_name(SpvBuiltIn built_in) {
    return SpvBuiltInToString(built_in);
}

const char *spirv_capability_name(SpvCapability capability) {
    return SpvCapabilityToString(capability);
}

const char *spirv_decoration_name(SpvDecoration decoration) {
    return SpvDecorationToString(decoration);
}

const char *spirv_mode_name(SpvExecutionMode mode) {
    return SpvExecutionModeToString(mode);
}

const char *spirv_storage_class_name(SpvStorageClass storage) {
    return SpvStorageClassToString(storage);
}
