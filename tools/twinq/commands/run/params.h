/* Converts --push to the bytes of a push-constant block or of a native kernel's arguments. */
#ifndef TWINQ_COMMAND_RUN_PARAMS_H
#define TWINQ_COMMAND_RUN_PARAMS_H

#include "commands/run/arguments.h"

/* Fills a->params, except for the addresses of buffers, which differ between devices. */
int params_fill(arguments *a, const request *r);

#endif
