// The command line, start-up and the read-eval-print loop.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scheme.h"

static const char usage[] = "usage: scheme [-e EXPRESSIONS]... [FILE [ARGUMENT...]]\n"
                            "Prints the value of each -e, then runs FILE. With neither, reads from standard input.\n"
                            "The variable LULL_SETTINGS configures the collector.\n";

extern const char prelude[];
__asm__(".pushsection .rodata\nprelude: .incbin \"examples/scheme/prelude.scm\"\n.byte 0\n.popsection");

static struct {
    char **expressions; // each follows its -e
    char **program;     // the file and its arguments
} command;

static void show(interp *t, value v) {
    if (v == NOTHING) return;
    text out = {0};
    print(t, &out, v, true);
    text_put(t, &out, "\n");
    port_write(t, runtime.roots.output, out.bytes, out.size);
}

static value run_all(interp *t, value source) {
    value last = NOTHING;
    for (value form; (form = compile_next(t, source)) != END_OF_FILE;) last = run(t, form);
    port_close(t, source);
    return last;
}

static void start(interp *t, value unused UNUSED) {
    heap_install(t);
    threads_install(t);
    ports_install(t);
    syntax_install(t);
    machine_install(t);
    value reversed = NIL;
    for (char **word = command.program; *word; word++)
        reversed = cons(t, make_string(t, *word, strlen(*word)), reversed);
    runtime.roots.arguments = reverse_onto(t, reversed, NIL);
    runtime.in_prelude = true;
    run_all(t, open_text(t, "prelude", prelude, strlen(prelude)));
    runtime.in_prelude = false;

    for (char **option = command.expressions; option < command.program; option += 2)
        show(t, run_all(t, open_text(t, "-e", option[1], strlen(option[1]))));
    if (*command.program) run_all(t, open_file(t, *command.program, false));
}

PRIMITIVE(command_line, "command-line", 0, 0) { return runtime.roots.arguments; }

static enum { READING, RUNNING, ENDED } repl_state;

static void read_eval_print(interp *t, value is_interactive) {
    repl_state = READING;
    lull_finalizers_drain(t->gc); // GC: none is served while the thread waits for input
    if (is_interactive == TRUE) fputs("> ", stdout);
    fflush(stdout);
    value where, form = read_datum(t, runtime.roots.input, &where);
    repl_state = form == END_OF_FILE ? ENDED : RUNNING;
    if (repl_state == RUNNING) show(t, run(t, compile_procedure(t, form, where)));
}

static void skip_line(interp *t, value from) {
    for (int32_t c = 0; c != '\n' && c != EOF;) c = port_read(t, from);
}

// An error ends only its own form. Input that is not a terminal still fails in the end, as a script would.
static int repl(interp *t) {
    bool is_interactive = isatty(STDIN_FILENO), failed = false;
    while (repl_state != ENDED) {
        if (attempt(t, read_eval_print, boolean(is_interactive))) continue;
        report(t, "error: ");
        failed = true;
        if (repl_state == READING && !attempt(t, skip_line, runtime.roots.input)) return EXIT_FAILURE;
    }
    if (is_interactive) fputs("\n", stdout);
    return failed && !is_interactive;
}

int main(int argc, char **argv) {
    char **word = command.expressions = argv + 1;
    while (word[0] && strcmp(word[0], "-e") == 0 && word[1]) word += 2;
    command.program = word;
    if (*word && (strcmp(*word, "-h") == 0 || strcmp(*word, "--help") == 0)) return fputs(usage, stdout) == EOF;
    if (*word && **word == '-') {
        fprintf(stderr, "scheme: %s %s\n%s", *word, strcmp(*word, "-e") ? "is no option" : "needs an expression",
                usage);
        return 2;
    }

    static interp t;
    if (!heap_create() || !interp_attach(&t, "main")) {
        fprintf(stderr, "scheme: %s\n", lull_last_error());
        return EXIT_FAILURE;
    }
    if (attempt(&t, start, 0)) finish_program(&t, argc > 1 ? EXIT_SUCCESS : repl(&t));
    report(&t, "error: ");
    finish_program(&t, EXIT_FAILURE);
}
