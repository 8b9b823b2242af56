/* Locks, and identifiers for threads. */
#ifndef TWINQ_BASE_OS_THREAD_H
#define TWINQ_BASE_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* A lock that one thread holds at a time. It is not recursive. A static one starts as MUTEX_INITIALIZER, and
 * any other needs mutex_create and mutex_destroy. */
typedef pthread_mutex_t mutex;
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER

void mutex_create(mutex *lock);
void mutex_destroy(mutex *lock);
void mutex_lock(mutex *lock);
void mutex_unlock(mutex *lock);

/* A reader-writer lock: any number of threads can share it, or one thread can own it. A thread that waits to
 * own it goes ahead of those that come to share it later. Shared locks are always static. */
typedef pthread_rwlock_t shared_lock;
#define SHARED_LOCK_INITIALIZER PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP

void shared_lock_share(shared_lock *lock);
void shared_lock_own(shared_lock *lock);
/* Unlocks it after either of the above. */
void shared_lock_leave(shared_lock *lock);

/* The system's number for a thread. It is never 0. */
typedef int thread_id;

thread_id thread_current(void);

/* Whether this process still has a thread with that number. */
bool thread_exists(thread_id thread);

#endif
