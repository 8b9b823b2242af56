/* Runs the built twinq as a user's shell would, in a folder of the test's own. */
#ifndef TWINQ_TESTS_COMMAND_PROGRAM_H
#define TWINQ_TESTS_COMMAND_PROGRAM_H

#include "support/fixture.h"
#include "support/folder.h"

#include <jansson.h>
#include <sys/types.h>

#define COMMAND_SUITE(name) TestSuite(name, .init = enter_scratch_folder, .fini = leave_scratch_folder)

#define EXPECT_IN(text, words) cr_expect(strstr(text, words), "no \"%s\" in:\n%s", words, text)

/* How a script ended, and what it printed. Everything that these functions return lives
 * until the test ends. */
typedef struct shell_result {
    int status; /* the exit status, or 128 plus the number of the signal that ended it */
    const char *out;
    const char *err;
} shell_result;

/* The folder that holds the built twinq and, under tests/, this program. */
const char *build_folder(void);

void enter_scratch_folder(void);
void leave_scratch_folder(void);

/* Runs a script with twinq on its PATH. */
shell_result shell(const char *script);
pid_t shell_start(const char *script);
shell_result shell_wait(pid_t process);

/* These return the standard output of a script that must succeed. */
const char *succeeds(const char *script);
json_t *succeeds_with_json(const char *script);

/* Expects the script to end with this status and one line on standard error, which contains `words`. */
void refuses(const char *script, int status, const char *words);

/* Returns a file's contents, with a zero byte after them. `size` may be NULL. */
const char *get_file(const char *path, size_t *size);
json_t *get_json(const char *path);

/* Follows a path such as "results.0.device"; fails the test if it leads nowhere. */
json_t *at(const json_t *root, const char *path);
const char *string_at(const json_t *root, const char *path);
double value_at(const json_t *root, const char *path);

/* Skips the test on a machine with no such device. */
void need_device(const char *selector);

/* This shader computes y = a * x + y for n elements, in workgroups of 64 unless constant 0 says otherwise. */
extern const char saxpy_shader[];

#endif
