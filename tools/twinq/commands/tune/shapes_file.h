/* The files of --shapes. Each line names a problem in the words of a tuning file's entries, in any order. */
#ifndef TWINQ_COMMAND_TUNE_SHAPES_FILE_H
#define TWINQ_COMMAND_TUNE_SHAPES_FILE_H

#include "commands/tune/cases.h"

/* Adds the cases of every line. What a line leaves out comes from `flags`. */
int shapes_file_read(const char *path, const selection *flags, case_list *cases);

#endif
