/* Reductions. */
#ifndef TWINQ_REDUCE_H
#define TWINQ_REDUCE_H

#endif
