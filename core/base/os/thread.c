#include "base/os/thread.h"

#include <signal.h>
#include <unistd.h>

void mutex_create(mutex *lock) {
    pthread_mutex_init(lock, NULL);
}

void mutex_destroy(mutex *lock) {
    pthread_mutex_destroy(lock);
}

void mutex_lock(mutex *lock) {
    pthread_mutex_lock(lock);
}

void mutex_unlock(mutex *lock) {
    pthread_mutex_unlock(lock);
}

void shared_lock_share(shared_lock *lock) {
    pthread_rwlock_rdlock(lock);
}

void shared_lock_own(shared_lock *lock) {
    pthread_rwlock_wrlock(lock);
}

void shared_lock_leave(shared_lock *lock) {
    pthread_rwlock_unlock(lock);
}

thread_id thread_current(void) {
    /* Every command asks for it, so the system call is made only once per thread. */
    static _Thread_local thread_id id;
    if (id == 0) {
        id = gettid();
    }
    return id;
}

bool thread_exists(thread_id thread) {
    /* Signal 0 is not delivered. It only checks that the thread is there. */
    return tgkill(getpid(), thread, 0) == 0;
}
