/* What the tests need to know of a build whose Vulkan SDK is older than some of their shaders. */
#ifndef TWINQ_TESTS_SDK_H
#define TWINQ_TESTS_SDK_H

#include <glslang/build_info.h>

#define GLSLANG_IS_AT_LEAST(major, minor) \
    (GLSLANG_VERSION_MAJOR > (major) ||   \
     (GLSLANG_VERSION_MAJOR == (major) && GLSLANG_VERSION_MINOR >= (minor)))

#define SKIP_WITHOUT_BFLOAT16()                              \
    do {                                                     \
        if (!TWINQ_WITH_BFLOAT16) {                          \
            cr_skip_test("this build's SDK lacks bfloat16"); \
        }                                                    \
    } while (0)

#endif
