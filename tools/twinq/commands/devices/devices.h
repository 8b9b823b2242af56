/* twinq devices lists every device of both APIs, the default among them, and why a backend has none. */
#ifndef TWINQ_COMMAND_DEVICES_H
#define TWINQ_COMMAND_DEVICES_H

/* argv[0] is the subcommand's name. Returns the exit status. */
int devices_main(int argc, char **argv);

#endif
