/* The host's clock, by which the command times launching and waiting. */
#ifndef TWINQ_COMMAND_MEASURE_CLOCK_H
#define TWINQ_COMMAND_MEASURE_CLOCK_H

/* Returns the monotonic clock in seconds. Only differences between two readings have a meaning. */
double host_seconds(void);

#endif
