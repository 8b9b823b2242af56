/* Sorting. */
#ifndef TWINQ_SORT_H
#define TWINQ_SORT_H

#endif
