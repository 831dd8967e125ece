// The interpreter's state, and what its files offer each other. Comments that begin "GC:" mark the places
// where one of the collector's rules applies.
//
// GC: objects never move, and the C stack is scanned, so a value in a C local needs no registration, and a
// longjmp has nothing to undo. Static data and malloc memory are not scanned: see `runtime` and `interp`.
#ifndef SCHEME_H
#define SCHEME_H

#include <setjmp.h>

#include "value.h"

enum { MAX_NESTING = 2000 }; // bounds every recursion in C, so that none overflows the C stack

// What all threads share. It is written only while the main thread is alone.
extern struct runtime {
    lull_heap *heap;
    lull_type bytes, words, stack, code, record; // a record has one slot, its first word
    bool in_prelude;
    struct { // GC: registered with lull_roots_add
        lull_intern_set *symbols;
        lull_weak_map *locations; // from the lists that the reader made to their (file . line)
        value kept;               // a pair; its cdr lists the symbols that must not be collected
        value out_of_memory;      // made in advance, since there is no room when it is needed
        value input, output, errors, arguments;
        code *start, *finish; // calls the accumulator and halts; OP_RETURN
    } roots;
} runtime;

// One thread's machine. Only that thread writes it.
typedef struct {
    lull_thread *gc;
    bool is_main;
    value *stack; // GC: malloc memory; trace_interp reports it, with `roots`
    size_t height, capacity, stack_limit;
    size_t handler; // the height just above the innermost guard's frame, or 0
    struct {
        const code *pc;
        value thread;
        value where; // in the reader and the compiler: the place in the source
        value owner; // in the compiler: see code
        value raised, raised_where;
    } roots;
    jmp_buf *escape;
    const char *primitive; // the one that is running
    unsigned nesting, calls;
} interp;

// GC: an acquiring load, so that an object which another thread has just stored is seen complete.
static inline value load(const value *slot) { return (value)lull_load(slot); }
// GC: the write barrier. `holder` is the object's untagged address.
static inline void store(interp *t, void *holder, value *slot, value v) { lull_store_word(t->gc, holder, slot, v); }

// PRIMITIVE(c_name, "name", least, most) { body } defines a procedure; the body sees t, count and arg.
// GC: the arguments stay on the machine's stack, and so alive, until the primitive returns.
typedef struct primitive {
    _Alignas(16) const char *name;
    size_t least, most;
    value (*run)(interp *t, size_t count, const value *arg);
    struct primitive *next;
} primitive;
extern primitive *primitives;
#define MANY SIZE_MAX
#define UNUSED __attribute__((unused))
#define PRIMITIVE(c_name, name, least, most)                           \
    static value c_name(interp *t, size_t count, const value *arg);    \
    __attribute__((constructor)) static void register_##c_name(void) { \
        static primitive entry = {name, least, most, c_name, NULL};    \
        entry.next = primitives;                                       \
        primitives = &entry;                                           \
    }                                                                  \
    static value c_name(interp *t UNUSED, size_t count UNUSED, const value *arg UNUSED)

// heap.c
bool heap_create(void);
bool interp_attach(interp *t, const char *name);
void interp_detach(interp *t);
void heap_install(interp *t);
void *checked(interp *t, void *fresh); // raises "out of memory" for NULL
void *allocate(interp *t, lull_type type, size_t size);
value cons(interp *t, value first, value rest);
value make_real(interp *t, double x);
value make_string(interp *t, const char *bytes, size_t size);
value make_symbol(interp *t, const char *name); // equal to no other
value intern(interp *t, const char *bytes, size_t size);
value symbol_named(interp *t, const char *name);
void keep_symbol(interp *t, value name);
void define_global(interp *t, value name, value v);

// errors.c
bool attempt(interp *t, void (*action)(interp *, value), value argument); // false if it raised
value make_error(interp *t, value message, value irritants, value where);
_Noreturn void raise_value(interp *t, value raised);
_Noreturn void raise_again(interp *t);
_Noreturn void fail(interp *t, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void fail_on(interp *t, const char *message, value culprit);
_Noreturn void fail_kind(interp *t, kind wanted, value got);
const char *kind_name(kind k);
void descend(interp *t); // counts a level of C recursion; t->nesting-- ends it
void report(interp *t, const char *prefix);

static inline void *expect(interp *t, kind wanted, value v) {
    if (!is(wanted, v)) fail_kind(t, wanted, v);
    return untag(v);
}
static inline value car(interp *t, value v) { return load(&((pair *)expect(t, PAIR, v))->car); }
static inline value cdr(interp *t, value v) { return load(&((pair *)expect(t, PAIR, v))->cdr); }

// text.c
typedef struct {
    char *bytes; // GC: a heap object, unless is_fixed; a text is a C local, which keeps it alive
    size_t size, capacity;
    bool is_fixed, is_cut; // a fixed text never allocates: it drops what does not fit
} text;
void text_add(interp *t, text *to, const char *bytes, size_t size);
void text_put(interp *t, text *to, const char *c_string);
void text_put_character(interp *t, text *to, uint32_t c);
bool is_character(int64_t c);
size_t utf8_size(char first_byte);
int32_t utf8_decode(const char *bytes, size_t size); // one character; -1 if it is malformed

// lists.c
typedef struct {
    value mark;
    size_t steps;
} cycle_check;
bool comes_round(interp *t, cycle_check *check, value position); // call it at each step along a list
int64_t list_length(interp *t, value list);                      // -1 unless it is a proper list
value list_of(interp *t, size_t count, const value *items, value tail);
value reverse_onto(interp *t, value list, value tail);
value drop(interp *t, value list, size_t count);
static inline value nth(interp *t, value list, size_t index) { return car(t, drop(t, list, index)); }
#define LIST_ONTO(t, tail, ...) list_of(t, sizeof((value[]){__VA_ARGS__}) / sizeof(value), (value[]){__VA_ARGS__}, tail)
#define LIST(t, ...) LIST_ONTO(t, NIL, __VA_ARGS__)

// vectors.c
value list_to_vector(interp *t, value list);
value vector_to_list(interp *t, value v);
static inline vector_store *store_of(interp *t, value v) {
    return untag(load(&((vector *)expect(t, VECTOR, v))->store));
}
static inline size_t length_of(const vector_store *items) { return (size_t)integer_of(load(&items->length)); }

// collector.c
void table_put(interp *t, lull_weak_map *map, value key, value v);
void collect_and_finalize(interp *t);

// profile.c
size_t read_call_stack(void *data, lull_source_frame *frames, size_t most);

// strings.c
int compare_strings(const string *a, const string *b);
const char *expect_c_string(interp *t, value v);

// numbers.c
value parse_number(interp *t, const char *token); // FALSE if it is none
int64_t expect_integer(interp *t, value v);
double expect_number(interp *t, value v);
size_t expect_index(interp *t, value v, size_t bound); // below bound

// reader.c and printer.c
#define ESCAPED "\"\\\n\t\r\a" // in a string
#define ESCAPE_LETTERS "\"\\ntra"
value read_datum(interp *t, value from, value *where); // END_OF_FILE at the end; where may be NULL
void print(interp *t, text *to, value v, bool quoted);
const char *character_name(uint32_t c); // or NULL

// expand.c and compile.c
typedef enum { QUOTE, IF, DEFINE, SET, LAMBDA, BEGIN, OR, TRY, FIRST_DERIVED } core_form;
#define FORM(index) IMMEDIATE(KEYWORD, index)
#define ANY_LENGTH INT32_MAX
void syntax_install(interp *t);
const char *keyword_name(value keyword);
void check_form(interp *t, value form, int64_t least, int64_t most); // its length
value expand(interp *t, value keyword, value form);                  // checks its length; 0 for a core form
code *emit(interp *t, code instruction);
value compile_procedure(interp *t, value form, value where); // one with no parameters
value compile_next(interp *t, value from);                   // the port's next form as a procedure, or END_OF_FILE

// machine.c
void machine_install(interp *t);
value make_closure(interp *t, const code *lambda, environment *outer);
value run(interp *t, value procedure); // with no arguments; never from inside a primitive

// ports.c
void ports_install(interp *t);
value open_file(interp *t, const char *path, bool for_output);
value open_text(interp *t, const char *name, const char *bytes, size_t size);
int32_t port_read(interp *t, value from); // EOF at the end
int32_t port_peek(interp *t, value from);
value port_where(interp *t, value from);
void port_write(interp *t, value to, const char *bytes, size_t size);
void port_flush(interp *t, value to);
extern _Atomic bool has_lost_output; // a finalizer could not write a file's last bytes
void port_close(interp *t, value which);

// threads.c
void threads_install(interp *t);
void sleep_for(interp *t, double seconds);
double clock_seconds(void);
_Noreturn void finish_program(interp *t, int status);

#endif
