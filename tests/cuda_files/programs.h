/* The CUDA files of programs.txt. There, each file follows a line `==== PATH`. For a program, that line goes
 * on with its entry, `=`, and the first words that its kernel must leave in the buffer. */
#ifndef TWINQ_TESTS_CUDA_FILES_PROGRAMS_H
#define TWINQ_TESTS_CUDA_FILES_PROGRAMS_H

#include <stdlib.h>

#include "support/fixture.h"
#include "support/folder.h"

extern const char cuda_programs[];

enum { PROGRAM_WORDS = 64, PROGRAM_THREADS = 32 };

typedef struct cuda_program {
    char path[64];
    char entry[64];
    const char *source; /* valid until the next program */
    uint32_t expected[PROGRAM_WORDS];
    size_t expected_count;
    const char *next; /* NULL at first */
} cuda_program;

/* Moves on to the next program, and writes it and the headers before it into the working directory. */
static inline bool next_program(cuda_program *program) {
    static char contents[4096];
    for (const char *at = strstr(program->next ? program->next : cuda_programs, "\n==== "); at;) {
        const char *start = strchr(at + 1, '\n') + 1;
        const char *end = strstr(start, "\n==== ");
        size_t size = end ? (size_t)(end + 1 - start) : strlen(start);
        cr_assert_lt(size, sizeof contents);
        memcpy(contents, start, size);
        contents[size] = '\0';
        int length = 0;
        cr_assert_eq(sscanf(at, "\n==== %63s%n", program->path, &length), 1);
        folder_write(program->path, contents);
        if (at[length] == ' ') {
            cr_assert_eq(sscanf(at + length, "%63s", program->entry), 1);
            char *number = strstr(at + length, " = ") + strlen(" =");
            for (program->expected_count = 0; *number == ' '; program->expected_count++) {
                program->expected[program->expected_count] = (uint32_t)strtoul(number, &number, 10);
            }
            program->source = contents;
            program->next = start;
            return true;
        }
        at = end;
    }
    return false;
}

#endif
