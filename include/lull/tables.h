/* Weak tables.
 * Each is itself a heap object: keep it alive like any other, and never free it. Any number of threads may
 * use one at once. They grow and shrink a bucket at a time, and the cycle that finds a key dead removes its
 * entry. The calls that may allocate are safepoints and keep their arguments alive; the others are not. */
#ifndef LULL_TABLES_H
#define LULL_TABLES_H

#include "base.h"

LULL_BEGIN_API

/* A place in an iteration. It starts zeroed, and needs no ending. An entry that stays in the table throughout comes
 * exactly once, whatever else happens to the table meanwhile. One that is added or removed may come or not. */
typedef struct {
    uint64_t position, rank;
    bool has_ended;
} lull_cursor;

/* A map from object identity to a word. An entry keeps its value alive only while something else keeps both
 * the map and the key alive. All references to one object, tagged or interior, are one key. A word that is
 * no reference is a key that never dies. */
typedef struct lull_weak_map lull_weak_map;
/* Safepoints. At the hard limit they give NULL or LULL_NO_MEMORY, and change nothing. */
lull_weak_map *lull_weak_map_new(lull_thread *self);
lull_weak_map *lull_weak_map_new_late(lull_thread *self); /* its entries outlast finalization: see weak.h */
lull_result lull_weak_map_put(lull_thread *self, lull_weak_map *map, void *key, void *value);
/* Puts only if key is absent. *kept, unless kept is NULL, gets the value that the map then has. */
lull_result lull_weak_map_add(lull_thread *self, lull_weak_map *map, void *key, void *value, void **kept);
/* Not safepoints. False if key is absent; then *value is NULL. value may be NULL. */
bool lull_weak_map_get(lull_thread *self, lull_weak_map *map, const void *key, void **value);
bool lull_weak_map_remove(lull_thread *self, lull_weak_map *map, const void *key);
size_t lull_weak_map_count(lull_thread *self, lull_weak_map *map); /* with the dead that no cycle has found */

/* False at the end. key and value may be NULL. */
bool lull_weak_map_next(lull_thread *self, lull_weak_map *map, lull_cursor *cursor, void **key, void **value);

/* A set that holds its members weakly and finds them by key. A key is whatever the two callbacks understand:
 * an object like the members, or a description of one, such as a C string. */
typedef struct lull_intern_set lull_intern_set;
typedef struct {
    uint64_t (*hash)(const void *key, void *data); /* the set mixes the bits itself */
    /* Called only when the hashes are equal. It runs under a lock, so it takes no lock, reaches no safepoint
     * and uses no weak table. It keeps no reference to member, which may be dying. */
    bool (*equal)(const void *member, const void *key, void *data);
    void *data; /* lives as long as the set, if it is an object */
} lull_intern_options;
/* Safepoints; NULL for bad input or at the hard limit. add returns the member that equals key. If there is
 * none, object becomes that member, and must equal key for as long as it lives. */
lull_intern_set *lull_intern_set_new(lull_thread *self, const lull_intern_options *options);
void *lull_intern_set_add(lull_thread *self, lull_intern_set *set, const void *key, void *object);
/* Not safepoints, so hash reaches none either. */
void *lull_intern_set_find(lull_thread *self, lull_intern_set *set, const void *key); /* NULL if absent */
bool lull_intern_set_remove(lull_thread *self, lull_intern_set *set, const void *key);
size_t lull_intern_set_count(lull_thread *self, lull_intern_set *set); /* as for a map */

void *lull_intern_set_next(lull_thread *self, lull_intern_set *set, lull_cursor *cursor); /* NULL at the end */

LULL_END_API

#endif
