/* Runs CUDA files as people write them for nvcc. */
#include "cuda_files/programs.h"

TestSuite(cuda_files, .init = folder_enter, .fini = folder_leave);

static void run_program(fixture *f, const cuda_program *program) {
    const twq_argument argument = twq_binding_argument(0, TWQ_ACCESS_READ_WRITE);
    const twq_cuda_desc *cuda =
        TWQ_DESC(twq_cuda_desc, .path = program->path, .entry = program->entry,
                 .workgroup_size = {PROGRAM_THREADS, 1, 1}, .arguments = &argument, .argument_count = 1);
    uint32_t words[PROGRAM_WORDS] = {0};
    twq_range range = twq_whole(make_buffer(f, words, sizeof words));
    OK(twq_launch(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .cuda = cuda)), twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1)));
    OK(twq_read(f->queue, words, range.buffer, 0, sizeof words));
    for (size_t i = 0; i < program->expected_count; i++) {
        cr_expect_eq(words[i], program->expected[i], "%s: word %zu is %u", program->path, i, words[i]);
    }
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_files, give_their_results) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    for (cuda_program program = {0}; next_program(&program);) {
        run_program(f, &program);
    }
}

/* Some editors save a file with a byte-order mark, and with \r\n at the end of each line. */
BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_files, give_them_however_they_are_saved) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    for (cuda_program program = {0};
         next_program(&program) && strncmp(program.path, "slow_", strlen("slow_")) != 0;) {
        char saved[8192] = "\xef\xbb\xbf";
        char *to = saved + strlen(saved);
        for (const char *at = program.source; *at; at++) {
            if (*at == '\n') {
                *to++ = '\r';
            }
            *to++ = *at;
        }
        folder_write(program.path, saved);
        run_program(f, &program);
    }
}
