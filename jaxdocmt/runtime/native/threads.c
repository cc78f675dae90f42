// Shares a kernel's work among XLA's own threads.

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels.h"

// A helper may start only after the kernel has returned, so the last thread to leave frees this.
typedef struct {
    void (*work)(const void *job, int64_t number);
    const void *job;
    int64_t count;
    _Atomic int64_t next, finished, threads;
} Tasks;

static void take_tasks(Tasks *tasks) {
    for (int64_t number; (number = tasks->next++) < tasks->count; tasks->finished++) tasks->work(tasks->job, number);
}

static void leave(Tasks *tasks) {
    if (--tasks->threads == 0) free(tasks);
}

static void help(void *tasks) { take_tasks(tasks), leave(tasks); }

// XLA has no threads to offer to a program that it runs at once, in the caller's own.
static int succeeded(XLA_FFI_CallFrame *call, XLA_FFI_Error *error) {
    XLA_FFI_Error_Destroy_Args arguments = {XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, NULL, error};
    if (error) call->api->XLA_FFI_Error_Destroy(&arguments);
    return !error;
}

void in_parallel(XLA_FFI_CallFrame *call, int64_t count, void (*work)(const void *, int64_t), const void *job) {
    int64_t threads = 1;
    XLA_FFI_ThreadPool_NumThreads_Args asking = {XLA_FFI_ThreadPool_NumThreads_Args_STRUCT_SIZE, NULL, call->ctx, &threads};
    if (count > 1) succeeded(call, call->api->XLA_FFI_ThreadPool_NumThreads(&asking));
    Tasks *tasks = threads > 1 ? malloc(sizeof(Tasks)) : NULL;
    if (!tasks) {
        for (int64_t number = 0; number < count; number++) work(job, number);
        return;
    }
    *tasks = (Tasks){work, job, count, 0, 0, lesser(threads, count)};
    XLA_FFI_ThreadPool_Schedule_Args helper = {XLA_FFI_ThreadPool_Schedule_Args_STRUCT_SIZE, NULL, call->ctx, help, tasks};
    for (int64_t helpers = lesser(threads, count) - 1; helpers; helpers--)
        if (!succeeded(call, call->api->XLA_FFI_ThreadPool_Schedule(&helper))) tasks->threads--;
    take_tasks(tasks);
    while (tasks->finished < count) sched_yield();  // Only for tasks that have begun, so a busy pool cannot block it.
    leave(tasks);
}
