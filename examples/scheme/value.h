// How a Scheme value fits a word, and the objects that values point to.
//
//   1nnn ... nnnn   a 63-bit integer
//   01pp ... kkkk   a character, a keyword or a constant: a payload over a byte of kind
//   00aa ... kkkk   a 16-byte-aligned address, with its kind in the low four bits; objects need no header
//
// GC: a word that points into an object is a reference, so low-bit tags need no help. Integers are tagged in
// the top bit so that none looks like an address: as a weak table's key it would stand for that object.
#ifndef SCHEME_VALUE_H
#define SCHEME_VALUE_H

#include <lull.h>

typedef uintptr_t value; // 0, as in a fresh object, is "no value yet"; programs never see it

typedef enum {
    INTERNAL, // an environment or a vector's store
    PAIR,
    REAL,
    STRING,
    SYMBOL,
    VECTOR,
    CLOSURE,
    PRIMITIVE, // a static descriptor; the collector ignores addresses outside its heap
    CONTINUATION,
    CODE,
    ERROR,
    PORT,
    THREAD,
    MUTEX,
    CONDITION,
    TABLE, // the library's lull_weak_map, tagged
    INTEGER,
    CHARACTER,
    KEYWORD,
    CONSTANT,
} kind;

#define IMMEDIATE(of_kind, payload) ((value)1 << 62 | (value)(payload) << 8 | (of_kind))
#define FALSE IMMEDIATE(CONSTANT, 0)
#define TRUE IMMEDIATE(CONSTANT, 1)
#define NIL IMMEDIATE(CONSTANT, 2)
#define END_OF_FILE IMMEDIATE(CONSTANT, 3)
#define NOTHING IMMEDIATE(CONSTANT, 4)
#define INTEGER_MAX (INT64_MAX / 2)
#define INTEGER_MIN (INT64_MIN / 2)

static inline kind kind_of(value v) { return v >> 63 ? INTEGER : (kind)(v & (v >> 62 ? 255 : 15)); }
static inline bool is(kind k, value v) { return kind_of(v) == k; }
static inline value tag(kind k, const void *object) { return (value)object | k; }
static inline void *untag(value v) { return (void *)(v & ~(value)15); }
static inline value integer(int64_t n) { return (value)n | (value)1 << 63; }
static inline int64_t integer_of(value v) { return (int64_t)(v << 1) >> 1; }
static inline uint32_t payload_of(value v) { return (uint32_t)(v >> 8); }
static inline value boolean(bool truth) { return truth ? TRUE : FALSE; }

// A field marked "mutable" is read with load and written with store. The others are set before the object is
// shared, and never change. That, and nothing more, is what keeps racy programs from crashing.

typedef struct {
    value car, cdr; // mutable
} pair;

typedef struct {
    size_t size, length; // in bytes; in characters
    char bytes[];        // valid UTF-8, then a 0
} string;

typedef struct {
    value name;
    value global;  // mutable
    value keyword; // if it names a special form; set before there is a second thread
} symbol;

// The length lives beside the slots that it counts, so no race can pair a length with too small a store.
typedef struct {
    value capacity; // an integer
    value length;   // mutable
    value slots[];  // mutable
} vector_store;

typedef struct {
    value store; // mutable
} vector;

typedef struct environment {
    struct environment *outer;
    value slots[]; // mutable
} environment;

// The machine has an accumulator, an environment and a stack.
typedef enum {
    OP_CONSTANT,   // accumulator = operand
    OP_LOCAL,      // accumulator = slot `count` of the environment `depth` levels out; operand is its name
    OP_SET_LOCAL,  // the reverse
    OP_GLOBAL,     // accumulator = the global of the symbol in operand
    OP_SET_GLOBAL, // the reverse, if it is defined
    OP_DEFINE,     // the reverse
    OP_BRANCH,     // go to `other` if the accumulator is false
    OP_CLOSE,      // make a closure of this instruction: see closure
    OP_PUSH,
    OP_CALL, // call the accumulator with `count` pushed arguments; a tail call if OP_RETURN is next
    OP_RETURN,
    OP_GUARD, // go to `other`, with `next` as the handler
    OP_UNGUARD,
    OP_APPLY,   // the whole body of apply
    OP_CALL_CC, // and of call/cc
    OP_PASS,
    OP_HALT,
} opcode;

// Instructions form a graph in the heap, so code that nothing can run any more is collected.
typedef struct code {
    struct code *next, *other;
    value operand;
    value where; // (file . line), or 0
    value owner; // the name of the innermost procedure that has one, or 0
    opcode op;
    uint32_t count, depth, required;
    bool has_rest;
} code;

typedef struct {
    const code *lambda; // other: the body; operand: a name or #f; count: slots; required and has_rest: parameters
    environment *outer;
} closure;

typedef struct {
    size_t height, handler;
    value stack[];
} continuation;

typedef struct {
    value message, irritants, where;
} error_object;

static inline bool is_procedure(value v) { return is(CLOSURE, v) || is(PRIMITIVE, v) || is(CONTINUATION, v); }
static inline const string *string_of(value v) { return untag(v); }
static inline const char *symbol_name(value v) { return string_of(((symbol *)untag(v))->name)->bytes; }
static inline double real_of(value v) { return *(double *)untag(v); }

#endif
