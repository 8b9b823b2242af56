/* Turns --push into the bytes of a push-constant block or of a native kernel's arguments. */
#ifndef TWINQ_COMMAND_RUN_PARAMS_H
#define TWINQ_COMMAND_RUN_PARAMS_H

#include "commands/run/arguments.h"

/* Fills a->params, but for the addresses of buffers. */
int params_fill(const arguments *a, const request *r);

#endif
