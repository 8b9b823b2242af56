/* The functions beyond ISO C that the command takes from the C library. None is a system call, but a port to
 * a system that lacks one declares it here. */
#ifndef TWINQ_BASE_OS_COMMAND_LIBC_H
#define TWINQ_BASE_OS_COMMAND_LIBC_H

#include <fnmatch.h> /* fnmatch, with GNU's extended patterns */
#include <getopt.h>  /* getopt_long */
#include <stdio.h>   /* open_memstream, vasprintf */
#include <string.h>  /* strcasestr, strndup, strsep, strtok_r */
#include <strings.h> /* strcasecmp, strncasecmp */

#endif
