#include "core/system.h"

#ifdef _WIN32

#include <windows.h>

void grc_lock_init(grc_lock *lock) {
    InitializeSRWLock((PSRWLOCK)lock);
}

void grc_lock_destroy(grc_lock *lock) {
    (void)lock;
}

void grc_lock_acquire(grc_lock *lock) {
    AcquireSRWLockExclusive((PSRWLOCK)lock);
}

void grc_lock_release(grc_lock *lock) {
    ReleaseSRWLockExclusive((PSRWLOCK)lock);
}

double grc_seconds(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

#else

#include <time.h>

void grc_lock_init(grc_lock *lock) {
    pthread_mutex_init(&lock->mutex, NULL);
}

void grc_lock_destroy(grc_lock *lock) {
    pthread_mutex_destroy(&lock->mutex);
}

void grc_lock_acquire(grc_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

void grc_lock_release(grc_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

double grc_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
