// A libFuzzer target. Any text is either refused with a reason, changing nothing, or gives valid settings.
#include "settings/settings.h"
#include "base/check.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_outcome(lull_result result, const lull_settings *settings) {
    if (result == LULL_OK)
        LULL_CHECK(lull_settings_check(settings) == LULL_OK);
    else
        LULL_CHECK(result == LULL_INVALID && *lull_last_error());
    (void)lull_fail(LULL_OK, "%s", "");
}

static bool same_bytes(const void *a, const void *b, size_t size) { return memcmp(a, b, size) == 0; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    LULL_CHECK(text);

    lull_settings by_program, by_environment;
    lull_result created = lull_settings_create(&by_program, text, NULL);
    check_outcome(created, &by_program);
    LULL_CHECK(lull_settings_create(&by_environment, NULL, text) == created);
    check_outcome(created, &by_environment);

    lull_settings before, after;
    LULL_CHECK(lull_settings_create(&before, NULL, NULL) == LULL_OK);
    memcpy(&after, &before, sizeof after);
    lull_result changed = lull_settings_change(&after, text);
    check_outcome(changed, &after);
    LULL_CHECK(changed == LULL_OK ? created == LULL_OK : same_bytes(&after, &before, sizeof after));

    size_t fixed = offsetof(lull_settings, stop_the_world);
    LULL_CHECK(same_bytes((char *)&after + fixed, (char *)&before + fixed, sizeof after - fixed));
    free(text);
    return 0;
}
