/* Each takes the arguments from its own name on, and returns the exit status. */
#ifndef TWINQ_COMMAND_SUBCOMMANDS_H
#define TWINQ_COMMAND_SUBCOMMANDS_H

int devices_main(int argc, char **argv);
int bench_main(int argc, char **argv);
int inspect_main(int argc, char **argv);
int run_main(int argc, char **argv);
int compile_main(int argc, char **argv);

#endif
