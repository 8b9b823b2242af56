/* twinq inspect shows a kernel's interface, resources and occupancy, or its translation to CUDA C. */
#ifndef TWINQ_COMMAND_INSPECT_H
#define TWINQ_COMMAND_INSPECT_H

/* argv[0] is the subcommand's name. Returns the exit status. */
int inspect_main(int argc, char **argv);

#endif
