/* twinq run launches a kernel on each device, compares the buffers between devices and reports the time. */
#ifndef TWINQ_COMMAND_RUN_H
#define TWINQ_COMMAND_RUN_H

/* argv[0] is the subcommand's name. Returns the exit status. */
int run_main(int argc, char **argv);

#endif
