// verify=on: finds missed barriers and misuse, with none of the marker's code.
//
// SHADOW-SEEN: once an object is sealed, which is when plain stores to it stop being allowed, the shadow
// of each slot in its layout holds what the slot held then, or what the barrier last stored. A slot that
// differs from its shadow was written without the barrier, whenever the cycles happened to fall.
//
// SHADOW-TRUSTED: a shadow is trusted if its word referred to a living object that the collector had to
// keep from then on. Any other word may be an integer, so its target may die under it.
//
// Threads: the hooks run on managed threads, and a check on the collector with the world stopped.
#ifndef LULL_CORE_VERIFY_VERIFIER_H
#define LULL_CORE_VERIFY_VERIFIER_H

#include "core/marking/marking.h"
#include "core/marking/roots.h"

typedef struct lull_verifier lull_verifier;

// NULL if there is no memory for it.
lull_verifier *lull_verifier_create(const lull_marking *marking);
void lull_verifier_destroy(lull_verifier *verifier);

// *newest is the one object that a thread may still fill with plain stores, or NULL.
void lull_verifier_born(lull_verifier *verifier, void **newest, void *object);
void lull_verifier_seal_newest(lull_verifier *verifier, void **newest);
// For the sweeper, before it clears the side byte. It poisons the object. data is the verifier.
void lull_verifier_freed(void *data, size_t object, size_t bytes);

// Checks a store and makes it, if expected is NULL or is what the slot holds. Returns the word that was
// there, for the caller to run the barrier on.
uintptr_t lull_verifier_store(lull_verifier *verifier, const char *call, const void *holder, void *slot,
                              const uintptr_t *expected, uintptr_t value);
// Aborts if the address lies in a freed object. role is what the call takes it as.
void lull_verifier_check_not_freed(const lull_verifier *verifier, const char *call, const char *role,
                                   const void *address);

// For lull_free. It aborts at a second call for the same object.
void lull_verifier_given_up(lull_verifier *verifier, const void *object);

// Aborts if the slot is freed, or is late and the thread has not settled.
void lull_verifier_weak_load(const lull_verifier *verifier, const void *slot, bool has_settled);

// The caller has the value stack to itself. The second aborts if it has changed since the first without a barrier.
void lull_verifier_stack_parked(lull_verifier *verifier, const void *stack);
void lull_verifier_check_stack(lull_verifier *verifier, const void *stack);
// For one that a fork has parked, whose trace is not called: the next check passes.
void lull_verifier_forget_stack(lull_verifier *verifier, const void *stack);

typedef enum { LULL_HANDLE_MADE, LULL_HANDLE_USED, LULL_HANDLE_FREED } lull_handle_event;
// Aborts if a freed handle is used, or freed again.
void lull_verifier_handle(lull_verifier *verifier, const char *call, const void *handle, lull_handle_event event);

// Compares every object with its shadow. Any thread may call it at any time.
void lull_verifier_compare_all(lull_verifier *verifier);

// One check, between cycles, or once marking has ended and before anything is cleared or swept. The caller shows every
// root to the visitor that begin returns. Every run must be retired.
lull_root_visitor *lull_verifier_begin(lull_verifier *verifier);
void lull_verifier_finish(lull_verifier *verifier);

#endif
