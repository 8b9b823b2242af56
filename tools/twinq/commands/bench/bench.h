/* twinq bench runs the same scenarios on each device, checks their outputs and reports them side by side. */
#ifndef TWINQ_COMMAND_BENCH_H
#define TWINQ_COMMAND_BENCH_H

/* argv[0] is the subcommand's name. Returns the exit status. */
int bench_main(int argc, char **argv);

#endif
