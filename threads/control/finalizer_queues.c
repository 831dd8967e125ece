#include "threads/control/finalizer_queues.h"

// How long one finalizer may keep an allocation at the hard limit waiting. It may need a lock of that thread's.
#define PATIENCE_NS LULL_SECOND

// How often a thread that waits for the backlog looks again. Finalizers would pay to tell it.
#define BACKLOG_LOOK_NS (50 * LULL_US)

void lull_finalizer_queues_init(lull_finalizer_queues *queues, lull_service *service) {
    *queues = (lull_finalizer_queues){
        .service = service, .lock = LULL_MUTEX, .stalled_at_count = -1, .ahead_at_count = INT64_MAX};
    lull_record_queue_init(&queues->background);
    lull_record_queue_init(&queues->main);
    lull_record_queue_init(&queues->dropped);
    lull_task_timer_init(&queues->timer);
}

static void arm_timer(lull_finalizer_queues *queues) {
    bool has_work = lull_record_queue_length(&queues->main);
    if (queues->due_flag) __atomic_store_n(queues->due_flag, has_work && !queues->timer.in_task, __ATOMIC_RELAXED);
    lull_task_timer_arm(&queues->timer, has_work);
}

void lull_finalizer_queues_configure(lull_finalizer_queues *queues, const lull_settings *settings) {
    lull_lock(&queues->lock);
    lull_task_timer_configure(&queues->timer, settings);
    arm_timer(queues);
    lull_unlock(&queues->lock);
}

void lull_finalizer_queues_close(lull_finalizer_queues *queues) {
    lull_lock(&queues->lock);
    queues->closing = true;
    lull_unlock(&queues->lock);
}

void lull_finalizer_queues_destroy(lull_finalizer_queues *queues) {
    LULL_CHECK(!queues->designated && !lull_record_queue_length(&queues->main));
    lull_record_queue_discard(&queues->dropped);
    lull_record_queue_discard(&queues->background);
    lull_task_timer_destroy(&queues->timer);
}

static void mark_finalized(lull_finalizer_queues *queues, uint64_t epoch) {
    if (epoch > queues->finalized_epoch) queues->finalized_ns = lull_now_ns();
    queues->finalized_epoch = epoch;
    lull_condition_announce(&queues->progress);
}

// With no thread they stay queued, and nobody is kept waiting for them. The next cycle tries again.
static void wake_finalizer_thread(lull_finalizer_queues *queues) {
    bool has_work = lull_record_queue_length(&queues->background);
    if (has_work && !queues->closing) (void)lull_service_start(queues->service);
    if (has_work && lull_service_is_running(queues->service))
        lull_service_wake(queues->service);
    else if (!queues->in_round)
        mark_finalized(queues, queues->handed_epoch);
}

static lull_backlog_counts backlog_counts(const lull_finalizer_queues *queues, bool with_main) {
    size_t queued =
        lull_record_queue_length(&queues->background) + (with_main ? lull_record_queue_length(&queues->main) : 0);
    return (lull_backlog_counts){lull_counter(&queues->added_count), lull_counter(&queues->run_count), (int64_t)queued};
}

bool lull_finalizer_queues_note_added(lull_finalizer_queues *queues, int64_t count) {
    lull_counter_add(&queues->added_count, count);
    return lull_counter(&queues->added_count) >= lull_counter(&queues->ahead_at_count);
}

void lull_finalizer_queues_await_backlog(lull_finalizer_queues *queues, bool is_designated) {
    lull_lock(&queues->lock);
    lull_backlog_counts now = backlog_counts(queues, !is_designated);
    int64_t added = now.added, deadline_ns = 0;
    for (int64_t seen = -1; added >= lull_backlog_allows(&queues->backlog, now);
         now = backlog_counts(queues, !is_designated)) {
        int64_t now_ns = lull_now_ns();
        if (now.run != seen) deadline_ns = now_ns + lull_backlog_patience_ns(now);
        seen = now.run;
        if (now_ns >= deadline_ns)
            lull_backlog_note_stuck(&queues->backlog, now);
        else
            lull_condition_wait(&queues->progress, &queues->lock, now_ns + BACKLOG_LOOK_NS);
    }
    int64_t allowed = lull_backlog_allows(&queues->backlog, backlog_counts(queues, true));
    lull_counter_set(&queues->ahead_at_count, is_designated ? lull_most(allowed, added + LULL_BACKLOG_GRACE) : allowed);
    lull_unlock(&queues->lock);
}

void lull_finalizer_queues_hand_over(lull_finalizer_queues *queues, uint64_t epoch, struct cds_list_head *dead) {
    lull_lock(&queues->lock);
    bool is_closing = queues->closing;
    lull_unlock(&queues->lock);
    lull_record_queue any_thread, others, unwanted;
    lull_record_queue_init(&any_thread);
    lull_record_queue_init(&others);
    lull_record_queue_init(&unwanted);
    lull_finalizer_batch *batch, *next;
    cds_list_for_each_entry_safe (batch, next, dead, link) {
        lull_record_queue *to = batch->flags & LULL_FINALIZE_ANY_THREAD ? &any_thread : &others;
        lull_record_queue_add(is_closing && !(batch->flags & LULL_FINALIZE_AT_DESTROY) ? &unwanted : to, batch);
    }
    CDS_INIT_LIST_HEAD(dead);

    lull_lock(&queues->lock);
    lull_record_queue *background = &queues->background;
    lull_record_queue_move_all(&unwanted, &queues->dropped);
    bool had_caught_up = !backlog_counts(queues, true).queued;
    lull_record_queue_move_all(&any_thread, background);
    lull_record_queue_move_all(&others, queues->designated ? &queues->main : background);
    if (had_caught_up) lull_backlog_begin(&queues->backlog, backlog_counts(queues, true));
    lull_counter_set(&queues->ahead_at_count, lull_backlog_allows(&queues->backlog, backlog_counts(queues, true)));
    queues->handed_epoch = epoch;
    arm_timer(queues);
    wake_finalizer_thread(queues);
    lull_unlock(&queues->lock);
}

void lull_finalizer_queues_await(lull_finalizer_queues *queues, uint64_t epoch) {
    lull_lock(&queues->lock);
    while (queues->finalized_epoch < epoch) lull_condition_wait(&queues->progress, &queues->lock, LULL_NEVER);
    lull_unlock(&queues->lock);
}

void lull_finalizer_queues_await_hand_over(lull_finalizer_queues *queues, uint64_t epoch) {
    lull_lock(&queues->lock);
    while (queues->handed_epoch < epoch)
        lull_condition_wait(&queues->progress, &queues->lock, lull_now_ns() + BACKLOG_LOOK_NS);
    lull_unlock(&queues->lock);
}

void lull_finalizer_queues_await_room(lull_finalizer_queues *queues, uint64_t epoch) {
    lull_lock(&queues->lock);
    int64_t seen = -1, deadline_ns = 0;
    while (queues->finalized_epoch < epoch) {
        int64_t run_count = lull_counter(&queues->run_count), now_ns = lull_now_ns();
        if (run_count != seen) deadline_ns = now_ns + PATIENCE_NS;
        seen = run_count;
        if (now_ns >= deadline_ns) queues->stalled_at_count = run_count;
        if (queues->stalled_at_count == run_count) break;
        lull_condition_wait(&queues->progress, &queues->lock, deadline_ns);
    }
    lull_unlock(&queues->lock);
}

bool lull_finalizer_queues_have_run(lull_finalizer_queues *queues, uint64_t epoch) {
    lull_lock(&queues->lock);
    bool have_run = queues->finalized_epoch >= epoch;
    lull_unlock(&queues->lock);
    return have_run;
}

int64_t lull_finalizer_queues_finalized_ns(lull_finalizer_queues *queues, uint64_t epoch) {
    lull_lock(&queues->lock);
    int64_t finalized_ns = queues->finalized_epoch == epoch ? queues->finalized_ns : 0;
    lull_unlock(&queues->lock);
    return finalized_ns;
}

void lull_finalizer_queues_read(lull_finalizer_queues *queues, lull_stats *out) {
    lull_lock(&queues->lock);
    out->finalizers_queued = lull_record_queue_length(&queues->background) + lull_record_queue_length(&queues->main) +
                             lull_record_queue_length(&queues->dropped);
    lull_unlock(&queues->lock);
    out->finalizers_run = (uint64_t)lull_counter(&queues->run_count);
    out->destructor_ns = lull_counter(&queues->run_ns);
}

bool lull_finalizer_round_begin(lull_finalizer_queues *queues, lull_finalizer_round *out) {
    lull_lock(&queues->lock);
    LULL_CHECK(!queues->in_round);
    *out = (lull_finalizer_round){lull_record_queue_length(&queues->background), queues->handed_epoch};
    queues->in_round = out->count;
    lull_unlock(&queues->lock);
    return out->count;
}

void lull_finalizer_round_end(lull_finalizer_queues *queues, const lull_finalizer_round *round, bool ran) {
    lull_lock(&queues->lock);
    queues->in_round = false;
    bool caught_up = !ran || !lull_record_queue_length(&queues->background);
    mark_finalized(queues, caught_up ? queues->handed_epoch : round->epoch);
    lull_unlock(&queues->lock);
}

lull_result lull_finalizer_queues_designate(lull_finalizer_queues *queues, const char *name, uint8_t *due_flag) {
    lull_result result = LULL_OK;
    lull_lock(&queues->lock);
    if (queues->designated)
        result = lull_fail(LULL_WRONG_STATE, "thread \"%s\" is already designated for finalizers, until it detaches",
                           queues->designated);
    else
        queues->designated = name;
    if (result == LULL_OK) queues->due_flag = due_flag;
    lull_unlock(&queues->lock);
    return result;
}

static void end_designation(lull_finalizer_queues *queues) {
    queues->designated = NULL;
    queues->due_flag = NULL;
    queues->timer.in_task = false; // the thread may have ended in a finalizer
    queues->timer.last_task_end_ns = 0;
    lull_record_queue_move_all(&queues->main, &queues->background);
}

void lull_finalizer_queues_resign(lull_finalizer_queues *queues) {
    lull_lock(&queues->lock);
    end_designation(queues);
    arm_timer(queues);
    wake_finalizer_thread(queues);
    lull_unlock(&queues->lock);
}

void lull_finalizer_queues_after_fork(lull_finalizer_queues *queues, bool kept_designated, bool kept_service) {
    lull_record_queue_after_fork(&queues->main);
    lull_record_queue_after_fork(&queues->background);
    if (!kept_designated) end_designation(queues);
    queues->in_round = kept_service;
    lull_task_timer_after_fork(&queues->timer);
    arm_timer(queues);
}

void lull_finalizer_queues_resume(lull_finalizer_queues *queues) {
    lull_lock(&queues->lock);
    wake_finalizer_thread(queues);
    lull_unlock(&queues->lock);
}

bool lull_finalizer_queues_have_designated(lull_finalizer_queues *queues) {
    lull_lock(&queues->lock);
    bool designated = queues->designated;
    lull_unlock(&queues->lock);
    return designated;
}

int lull_finalizer_queues_fd(lull_finalizer_queues *queues) {
    lull_lock(&queues->lock);
    int fd = lull_task_timer_open(&queues->timer);
    arm_timer(queues);
    lull_unlock(&queues->lock);
    return fd;
}

bool lull_finalizer_task_begin(lull_finalizer_queues *queues, lull_finalizer_task *task) {
    lull_task_timer *timer = &queues->timer;
    lull_lock(&queues->lock);
    int64_t due_ns = lull_task_due_ns(timer, lull_record_queue_length(&queues->main)), now_ns = lull_now_ns();
    bool begins = due_ns && (task->drains || now_ns >= due_ns);
    task->batch_size = (size_t)timer->batch_size;
    task->deadline_ns = lull_add_saturating(now_ns, timer->max_time_in_task_ns);
    timer->in_task = begins;
    arm_timer(queues);
    lull_unlock(&queues->lock);
    return begins;
}

void lull_finalizer_task_end(lull_finalizer_queues *queues, const lull_finalizer_task *task) {
    lull_lock(&queues->lock);
    queues->timer.in_task = false;
    if (!task->drains) queues->timer.last_task_end_ns = lull_now_ns();
    arm_timer(queues);
    lull_unlock(&queues->lock);
}
