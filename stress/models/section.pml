// Sections against forks: three threads enter and leave sections, and any may fork between them.
//
// Mirrors base/section.c: lull_section_enter, await_fork, lull_section_leave, await_empty
// Mirrors base/section.c: lull_sections_hold_off, lull_sections_admit, lull_sections_after_fork
//
// Every access is sequentially consistent, as in the library. The threads share one stripe, which is the harder case.
//
// A thread that is held off may run out of patience at any time, and intrude.
//
// Checked: FORK-WHOLE unless the child sees an intruder, that only one thread forks at a time, and that no thread is
// left waiting.
//
// Broken LOOKS_BEFORE_IT_COUNTS: assertion violated
// Broken KEEPS_ITS_COUNT_WHILE_IT_WAITS: invalid end state
// Broken INTRUDES_UNCOUNTED: assertion violated

byte inside, intruders, working, forking;
bool held_off;

inline enter() {
#ifdef LOOKS_BEFORE_IT_COUNTS
    !held_off;
    inside++
#else
    inside++;
    do
    :: !held_off -> break
    :: held_off ->
#ifdef KEEPS_ITS_COUNT_WHILE_IT_WAITS
       !held_off
#else
       inside--;
       if
       :: !held_off -> inside++
#ifdef INTRUDES_UNCOUNTED
       :: true -> inside++; break
#else
       :: true -> intruders++; intrudes = true; break
#endif
       fi
#endif
    od
#endif
}

active[3] proctype thread() {
    byte steps;
    bool intrudes;
    do
    :: steps < 2 ->
       steps++; enter(); working++; working--;
       if
       :: intrudes -> intruders--; intrudes = false
       :: else -> inside--
       fi
    :: steps < 2 ->
       steps++;
       atomic { !held_off -> held_off = true };
       !inside;
       forking++;
       assert((!working || intruders) && forking == 1);
       forking--;
       held_off = false
    :: steps == 2 -> break
    od
}
