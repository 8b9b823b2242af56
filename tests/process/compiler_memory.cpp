/* Makes C++ allocations fail inside glslang and SPIRV-Tools. Each compile must give a status or the right
 * code, and the next one must work. Usage: compiler_memory_test [TRIALS] */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>
#include <twinq.h>

extern "C" {
#include "stress/common.h"
}

static size_t allocation_count;
static size_t failing_allocation; /* counted from 1; with 0, none fails */

/* These replace the standard operators in the compilers' libraries too. */
void *operator new(size_t size) {
    void *memory = ++allocation_count == failing_allocation ? nullptr : malloc(size);
    return memory ? memory : throw std::bad_alloc();
}

void operator delete(void *memory) noexcept {
    free(memory);
}

void operator delete(void *memory, size_t) noexcept {
    free(memory);
}

static twq_status compile(twq_context *context, const char *version, size_t failing, std::string *spirv) {
    std::string code = std::string("#version ") + version +
                       "\nlayout(constant_id = 0) const int count = 1;\n"
                       "layout(binding = 0) buffer B { float x[]; };\n"
                       "void main() { for (int i = 0; i < count * 2; i++) x[i] = sqrt(x[i]) * 0.1; }\n";
    twq_constant count = twq_integer_constant(0, 5);
    twq_kernel_desc desc = {};
    desc.struct_size = sizeof desc;
    desc.glsl = code.c_str();
    desc.constants = &count;
    desc.constant_count = 1;
    void *data = nullptr;
    size_t size = 0;
    allocation_count = 0;
    failing_allocation = failing;
    twq_status status = twq_compile(context, &desc, TWQ_OUTPUT_SPIRV, nullptr, &data, &size);
    failing_allocation = 0;
    *spirv = data ? std::string(static_cast<char *>(data), size) : "";
    twq_free(data);
    return status;
}

int main(int argc, char **argv) {
    twq_context_desc desc = {};
    desc.struct_size = sizeof desc;
    desc.flags = TWQ_CONTEXT_NO_CACHE;
    twq_context *context = nullptr;
    MUST(twq_context_create(&desc, &context));
    std::string expected;
    std::string spirv;
    MUST(compile(context, "450", 0, &expected));
    MUST(compile(context, "450", 0, &spirv));
    size_t allocations = allocation_count;

    size_t trials = argc > 1 ? strtoul(argv[1], nullptr, 10) : 100;
    size_t refusals = 0;
    for (size_t trial = 0; trial < trials; trial++) {
        twq_status status = compile(context, "450", 1 + allocations * trial / trials, &spirv);
        EXPECT(status == TWQ_ERROR_OUT_OF_HOST_MEMORY || (status == TWQ_OK && spirv == expected));
        refusals += status != TWQ_OK;
        MUST(compile(context, "450", 0, &spirv));
        EXPECT(spirv == expected);
    }
    EXPECT(refusals > trials / 2);

    /* glslang builds new tables for another version of GLSL. After a failure while it does so, its next call
     * would wait forever, so twinq must refuse all further GLSL. */
    EXPECT(compile(context, "460", 500, &spirv) == TWQ_ERROR_OUT_OF_HOST_MEMORY);
    EXPECT(compile(context, "450", 0, &spirv) == TWQ_ERROR_OUT_OF_HOST_MEMORY);
    EXPECT(strstr(twq_last_error(), "cannot compile GLSL any more"));
    twq_context_destroy(context);
    /* This skips the leak check, because the compilers free nothing as an exception passes through them. */
    _Exit(0);
}
