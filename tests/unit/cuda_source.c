/* Tests of compiling files that were written for nvcc. They need no driver. conformance/cuda_files.c runs the
 * same programs. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "backends/cuda/compiler.h"
#include "backends/cuda/source/program.h"
#include "cuda_files/programs.h"
#include "shader/cuda_binary/cooperative.h"
#include "shader/cuda_binary/symbols.h"

TestSuite(cuda_source, .init = folder_enter, .fini = folder_leave);

static twq_status compile(twq_cuda_desc desc, uint32_t architecture, bytes *kept) {
    bytes code = {0};
    char *symbol = NULL;
    desc.path = desc.path ? desc.path : "a.cu";
    twq_status status = cuda_compile_source(&desc, architecture, kept ? kept : &code, &symbol);
    free(code.data);
    free(symbol);
    return status;
}

static twq_status compile_text(const char *source, const char *entry) {
    return compile((twq_cuda_desc){.source = source, .entry = entry}, 90, NULL);
}

/* The programs that include libcu++ take seconds, so all but one are left to the conformance tests. */
Test(cuda_source, whole_programs_compile) {
    size_t count = 0;
    for (cuda_program program = {0}; next_program(&program); count++) {
        twq_cuda_desc desc = {.source = program.source, .path = program.path, .entry = program.entry};
        if (strncmp(program.path, "slow_", strlen("slow_")) != 0) {
            cr_expect_eq(compile(desc, 90, NULL), TWQ_OK, "%s: %s", program.path, twq_last_error());
        }
    }
    cr_expect_geq(count, 30);
}

#define HOST_CODE "#include <iostream>\nint main() {\n    std::cout << \"}\";\n}\n"

Test(cuda_source, an_error_in_device_code_keeps_its_line_and_is_alone) {
    FAILS(compile_text(HOST_CODE "__global__ void k(int *o) {\n    *o = missing;\n}\n", "k"),
          TWQ_ERROR_COMPILE, "a.cu(6): error: identifier \"missing\"");
    cr_expect_not_null(strstr(twq_last_error(), "1 error detected"));
    FAILS(compile_text(HOST_CODE "__global__ void k(int *o) {\n    if (*o) {\n}\n", "k"), TWQ_ERROR_COMPILE,
          "expected a \"}\"");
    FAILS(compile_text(HOST_CODE "static_assert(sizeof(int) == 2, \"narrow\");\n__global__ void k() {}", "k"),
          TWQ_ERROR_COMPILE, "narrow");
}

Test(cuda_source, an_error_in_what_device_code_uses_is_not_hidden) {
    FAILS(compile_text(HOST_CODE
                       "struct Pair { itn a; enum { N }; };\n__global__ void k(int *o) { *o = Pair::N; }",
                       "k"),
          TWQ_ERROR_COMPILE, "a.cu(5): error: identifier \"itn\"");
    FAILS(compile_text(HOST_CODE "__device__ int f(int x) { return x; }\n"
                                 "constexpr int f(float x) { return y; }\n"
                                 "__global__ void k(int *o) { *o = f(1.0f); }\n",
                       "k"),
          TWQ_ERROR_COMPILE, "a.cu(6): error: identifier \"y\"");
    FAILS(compile_text(HOST_CODE "__device__ int f();\nint f() { return y; }\n"
                                 "__global__ void k(int *o) { *o = f(); }\n",
                       "k"),
          TWQ_ERROR_COMPILE, "a.cu(6): error: identifier \"y\"");
}

Test(cuda_source, device_code_cannot_use_host_code) {
    FAILS(compile_text("int scale = 2;\n__global__ void k(int *o) { *o = scale; }\n", "k"), TWQ_ERROR_COMPILE,
          "\"scale\" is host code");
    FAILS(compile_text("int two() { return 2; }\n__global__ void k(int *o) { *o = two(); }\n", "k"),
          TWQ_ERROR_COMPILE, "\"two\" is host code");
}

Test(cuda_source, a_header_of_the_system_is_left_out_and_named) {
    OK(compile_text("#include <elf.h>\n__global__ void k() {}", "k"));
    FAILS(compile_text("#include <elf.h>\n__global__ void k(Elf64_Word *o) {}", "k"), TWQ_ERROR_COMPILE,
          "<elf.h> was left out");
}

Test(cuda_source, the_option_for_unmarked_device_functions_still_works) {
    const char *option = "-default-device";
    OK(compile((twq_cuda_desc){.source = HOST_CODE
                               "int two() { return 2; }\n__global__ void k(int *o) { *o = two(); }",
                               .entry = "k",
                               .options = &option,
                               .option_count = 1},
               90, NULL));
}

Test(cuda_source, the_program_may_ask_for_line_information_too) {
    const char *const options[] = {"-lineinfo", "--generate-line-info", "-G"};
    for (size_t i = 0; i < COUNT(options); i++) {
        twq_cuda_desc desc = {
            .source = "__global__ void k() {}", .entry = "k", .options = &options[i], .option_count = 1};
        OK(compile(desc, 90, NULL));
    }
}

Test(cuda_source, a_header_keeps_its_path_and_its_lines_however_it_is_saved) {
    folder_write("in \"c\"/util.h",
                 "\xef\xbb\xbf#define SHOW(x) \\\r\n    puts(x)\r\nvoid show() {\r\n    SHOW(\"a\");\r\n}\r\n"
                 "__device__ int f() { return missing; }\r\n");
    const char *options[] = {"-I", "in \"c\""};
    FAILS(compile((twq_cuda_desc){.source = "#include <util.h>\r\n__global__ void k() {}",
                                  .entry = "k",
                                  .options = options,
                                  .option_count = 2},
                  90, NULL),
          TWQ_ERROR_COMPILE, "in \"c\"/util.h(6): error: identifier \"missing\"");
    FAILS(compile_text("#include <config_of_mine.h>\n__global__ void k() {}", "k"), TWQ_ERROR_COMPILE,
          "cannot open source file \"config_of_mine.h\"");
}

/* Nothing in the library shows that its function is device code, since the macro's name is pasted. */
Test(cuda_source, a_library_that_knows_nvrtc_is_left_as_it_is) {
    folder_write("include/lib/config.h",
                 "#ifdef __CUDACC_RTC__\n#define SPACE(where) __##where##__\n#endif\n");
    folder_write("include/lib/two.h", "#include \"config.h\"\nSPACE(device) int two() { return 2; }\n");
    const char *option = "-Iinclude";
    OK(compile(
        (twq_cuda_desc){.source = HOST_CODE "#include <lib/two.h>\n__global__ void k(int *o) { *o = two(); }",
                        .entry = "k",
                        .options = &option,
                        .option_count = 1},
        90, NULL));
}

Test(cuda_source, a_missing_entry_lists_the_kernels) {
    FAILS(compile_text(HOST_CODE "namespace a { __global__ void scale(float *, int) {} }\n"
                                 "template <class T> __global__ void sum(T *) {}\n"
                                 "static __global__ void hidden() {}\n",
                       "scale"),
          TWQ_ERROR_COMPILE, "no kernel named \"scale\"; it has:");
    const char *list = twq_last_error();
    cr_expect(strstr(list, "\n  a::scale(float*, int)\n") && strstr(list, "\n  sum<...>\n") &&
                  strstr(list, "\n  hidden()\n"),
              "%s", list);
    FAILS(compile_text("__global__ void k(int) {}\n__global__ void k(float) {}\n", "k"), TWQ_ERROR_COMPILE,
          "2 kernels named \"k\"");
    FAILS(compile_text("template <class T> __global__ void sum(T *) {}\n", "sum<flaot>"), TWQ_ERROR_COMPILE,
          "it has:\n  sum<...>\nNVRTC says of the name: identifier \"flaot\"");
}

Test(cuda_source, a_stray_block_is_an_error) {
    FAILS(compile_text("{}\n__global__ void k() {}", "k"), TWQ_ERROR_COMPILE, "a.cu(1)");
}

static bool stands_alone(const char *source) {
    return cuda_source_stands_alone(&(twq_cuda_desc){.source = source, .path = "a.cu", .entry = "k"});
}

Test(cuda_source, only_the_users_own_headers_keep_it_out_of_the_cache) {
    cr_expect(stands_alone("#include \"stdio.h\"\n#include <vector>\n#include <cuda_fp16.h>\n// include"));
    folder_write("stdio.h", "");
    cr_expect_not(stands_alone("#include \"stdio.h\"\n"));
    cr_expect_not(stands_alone("#include NAME\n"));
    cr_expect_not(stands_alone("#if __has_include(\"later.h\")\n#endif\n"));
}

/* It reads the registers as cooperative groups do, without the seconds that their header takes. */
Test(cuda_source, a_grids_barrier_is_found_on_every_architecture) {
    static const char source[] =
        "__device__ __noinline__ void arrive() {\n"
        "    unsigned high, low;\n"
        "    asm(\"mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;\" : \"=r\"(high), \"=r\"(low));\n"
        "    atomicAdd((unsigned *)((size_t)high << 32 | low), 1);\n"
        "}\n"
        "extern \"C\" __global__ void whole() { arrive(); }\n"
        "extern \"C\" __global__ void plain(unsigned *o) { __syncthreads(); *o = gridDim.x * blockDim.z; }\n";
    static const uint32_t architectures[] = {75, 80, 89, 90, 100, 120};
    int version = 0;
    OK(cuda_compiler_load(&version));
    for (size_t i = 0; i < 2 * COUNT(architectures); i++) {
        uint32_t architecture = architectures[i / 2];
        const char *debug = "-G";
        bytes code = {0};
        bool whole = false;
        bool plain = true;
        if (architecture < 100 || version >= 12080) {
            OK(compile(
                (twq_cuda_desc){.source = source, .entry = "whole", .options = &debug, .option_count = i % 2},
                architecture, &code));
            OK(cubin_is_cooperative(code, architecture, "whole", &whole));
            OK(cubin_is_cooperative(code, architecture, "plain", &plain));
            cr_expect(whole && !plain, "sm_%u, debug %zu", architecture, i % 2);
            free(code.data);
        }
    }
}

Test(cuda_source, the_variables_are_those_of_the_source) {
    static const char source[] =
        "constexpr int TILE = 4;\n"
        "namespace a { __constant__ float weights[3]; }\n"
        "namespace { __constant__ int hidden; }\n"
        "static __device__ long total;\n"
        "__device__ short target;\n"
        "__device__ short *pointer = &target;\n"
        "__global__ void k() { total += TILE * a::weights[1] * hidden * *pointer; printf(\"x\"); }\n";
    static const struct {
        const char *name;
        uint64_t size;
        symbol_kind kind;
    } expected[] = {{"a::weights", 12, SYMBOL_CONSTANT},
                    {"hidden", 4, SYMBOL_CONSTANT},
                    {"total", 8, SYMBOL_DEVICE_VARIABLE},
                    {"target", 2, SYMBOL_DEVICE_VARIABLE},
                    {"pointer", 8, SYMBOL_DEVICE_VARIABLE}};
    int version = 0;
    OK(cuda_compiler_load(&version));
    const uint32_t architectures[] = {75, 90, version >= 12080 ? 120 : 80};
    for (size_t i = 0; i < COUNT(architectures); i++) {
        bytes code = {0};
        arena memory = {0};
        cubin_symbols variables = {0};
        size_t index = 0;
        OK(compile((twq_cuda_desc){.source = source, .entry = "k"}, architectures[i], &code));
        OK(cubin_list_variables(code, &memory, &variables));
        for (size_t j = 0; j < COUNT(expected); j++) {
            OK(cubin_find_symbol(variables, "variable", expected[j].name, &index));
            cr_expect(variables.items[index].size == expected[j].size &&
                      variables.items[index].kind == expected[j].kind);
        }
        cr_expect(architectures[i] > 90 || variables.count == COUNT(expected), "sm_%u has %zu",
                  architectures[i], variables.count);
        arena_free(&memory);
        free(code.data);
    }
}

/* AddressSanitizer checks this: no cut may make the reader leave its text. */
Test(cuda_source, every_start_of_a_program_keeps_its_lines) {
    const toolkit_headers *no_toolkit = calloc(1, sizeof *no_toolkit);
    for (cuda_program program = {0}; next_program(&program);) {
        for (size_t size = 0; size < strlen(program.source); size += 7) {
            char *cut = memory_copy(program.source, size);
            source_program read = {0};
            arena memory = {0};
            program_text written;
            OK(program_open(&(twq_cuda_desc){.source = cut, .path = program.path, .entry = "k"}, no_toolkit,
                            &read));
            read.is_whole = false;
            OK(program_write(&read, &memory, &written));
            long lines = 0;
            for (const char *at = cut; *at; at++) {
                lines += *at == '\n';
            }
            for (const char *at = written.source; *at; at++) {
                lines -= *at == '\n';
            }
            cr_assert_eq(lines, 0, "%s, cut to %zu bytes", program.path, size);
            arena_free(&memory);
            program_free(&read);
            free(cut);
        }
    }
    free((void *)no_toolkit);
}
#endif
