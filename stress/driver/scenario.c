#include "stress/driver/scenario.h"

#include <string.h>
#include <strings.h>

enum { MOST_SCENARIOS = 64, MIXED_RARITY = 2 };

scenario *scenarios;

// Fixed once the run has begun.
static const scenario *active[MOST_SCENARIOS];
static size_t active_count;

void scenarios_add(scenario *added) {
    scenario **link = &scenarios;
    while (*link && strcmp((*link)->name, added->name) < 0) link = &(*link)->next;
    added->next = *link;
    *link = added;
}

const scenario *scenario_named(const char *name) {
    const scenario *each = scenarios;
    while (each && strcasecmp(each->name, name) != 0) each = each->next;
    return each;
}

void scenarios_notify(mutator *main, moment now) {
    const scenario *chosen = run.plan.scenario;
    for (const scenario *each = scenarios; now == RUN_BEGINS && each; each = each->next)
        if (each == chosen || (chosen->mixes_all && !each->alone)) active[active_count++] = each;
    for (size_t i = 0; i < active_count; i++)
        if (active[i]->at[now]) active[i]->at[now](main);
}

bool scenarios_step(mutator *m) {
    unsigned rarity = run.plan.scenario->mixes_all ? MIXED_RARITY : 1;
    for (size_t i = 0; i < active_count; i++) {
        if (!active[i]->step || !one_in(m, (size_t)active[i]->period * rarity)) continue;
        doing(m, active[i]->name);
        active[i]->step(m);
        return true;
    }
    return false;
}
