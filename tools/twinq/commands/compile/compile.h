/* twinq compile turns a shader into a package, which a shipped program runs without a compiler. */
#ifndef TWINQ_COMMAND_COMPILE_H
#define TWINQ_COMMAND_COMPILE_H

/* argv[0] is the subcommand's name. Returns the exit status. */
int compile_main(int argc, char **argv);

#endif
