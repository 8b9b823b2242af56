/* Scans and selection. */
#ifndef TWINQ_SCAN_H
#define TWINQ_SCAN_H

#endif
