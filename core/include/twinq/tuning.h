/* Tuning files: the kernels that were timed to be the fastest for given problems on a given device.
 *
 * Without one, twinq chooses kernels by estimates. `twinq tune` times the choices instead, and writes the
 * winners to a file. docs/tuning.md shows how, and gives the format.
 *
 * A program loads a file with twq_device_load_tuning. For a program that does not, set the environment
 * variable `TWINQ_TUNING` to the file's path. Every device then loads it when it is opened. If that fails or
 * skips an entry, the device still opens, and one line on standard error says why. */
#ifndef TWINQ_TUNING_H
#define TWINQ_TUNING_H

#include "gemm.h"

/* What twq_device_load_tuning took from a file. Since 0.2. */
typedef struct twq_tuning_info {
    size_t struct_size; /* The caller sets this. */
    /* The number of entries that the device now uses. */
    size_t entry_count;
    /* The number of further entries for this device that it cannot use. They name an operation, an option or
     * a kernel that this version of twinq does not have for the problem on this device. */
    size_t skipped_count;
    /* The line of the first skipped entry, and why it was skipped. It is "" if none was. */
    char skip_reason[512];
} twq_tuning_info;

/* Makes a device use a tuning file's entries in place of any that it had. With a NULL `path` it uses none.
 * `info` may be NULL. Since 0.2.
 *
 * Only the file's section for this backend, device name and driver counts. An entry applies to the calls
 * whose problem is exactly the one that it names, unless they force a kernel. Nothing is timed, so with a
 * given file the same call still gives the same bits on every run. Commands that are enqueued or recorded
 * already keep their kernels, until twq_graph_update_gemm chooses afresh. The call compiles nothing.
 *
 * After any failure the device keeps the entries that it had, and the message names the file:
 *
 * - TWQ_ERROR_FILE: the file cannot be read.
 * - TWQ_ERROR_INVALID: it is damaged, or is no tuning file. The message gives the line.
 * - TWQ_ERROR_NO_DEVICE: it was made for other devices or drivers.
 * - TWQ_ERROR_UNSUPPORTED: it has a later version of the format.
 * - TWQ_ERROR_LIMIT: it is larger than 4 MiB, or has a line of more than 1,024 bytes.
 *
 * Threads: safe. A GEMM on another thread uses either the old entry or the new one. */
TWQ_API twq_status twq_device_load_tuning(twq_device *device, const char *path, twq_tuning_info *info);

/* Writes to a tuning file that `problem` should run, on devices like this one, with the kernel that its
 * twq_gemm_desc.kernel names. `twinq tune` saves its winners with this call, and so can a program that times
 * the choices itself. `comment` is one line of text to put beside the entry, or NULL. Since 0.2.
 *
 * The entry replaces an earlier one for the same problem and device, and every other line stays as it is. A
 * file that is missing or empty is begun afresh. The file is replaced whole or not at all, and programs that
 * save to it at the same time take turns. The device itself does not change until it loads the file.
 *
 * Gives the errors of twq_gemm, and TWQ_ERROR_INVALID if no kernel is named or the problem multiplies
 * nothing. Gives the errors of twq_device_load_tuning for an existing file, except that it may be for other
 * devices. Gives TWQ_ERROR_FILE if the file cannot be written, and TWQ_ERROR_LIMIT if it would grow past a
 * limit.
 *
 * Threads: safe. */
TWQ_API twq_status twq_gemm_save_tuning(twq_device *device, const twq_gemm_problem *problem, const char *path,
                                        const char *comment);

#endif
