/* twinq tune: times the kernels that fit each problem, and saves the winners to a tuning file. */
#ifndef TWINQ_COMMAND_TUNE_TUNE_H
#define TWINQ_COMMAND_TUNE_TUNE_H

int tune_main(int argc, char **argv);

#endif
