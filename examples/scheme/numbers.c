// Integers of 63 bits, on which overflow is an error, and doubles.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "scheme.h"

int64_t expect_integer(interp *t, value v) {
    expect(t, INTEGER, v);
    return integer_of(v);
}

// Wide enough to compare any integer with any double exactly.
static long double widen(interp *t, value v) {
    if (is(INTEGER, v)) return (long double)integer_of(v);
    return *(double *)expect(t, REAL, v);
}

double expect_number(interp *t, value v) { return is(INTEGER, v) ? (double)integer_of(v) : (double)widen(t, v); }

size_t expect_index(interp *t, value v, size_t bound) {
    int64_t index = expect_integer(t, v);
    if (index < 0 || (size_t)index >= bound) fail_on(t, "out of range:", v);
    return (size_t)index;
}

static value fit(interp *t, __int128 n) {
    if (n < INTEGER_MIN || n > INTEGER_MAX) fail(t, "integer overflow");
    return integer((int64_t)n);
}

value parse_number(interp *t, const char *token) {
    if (strcmp(token, "+inf.0") == 0 || strcmp(token, "-inf.0") == 0 || strcmp(token, "+nan.0") == 0)
        return make_real(t, strtod(token, NULL));
    if (!*token || token[strspn(token, "0123456789+-.eE")]) return FALSE;
    char *end;
    long long n = strtoll(token, &end, 10); // saturates, which fit refuses
    if (!*end) return fit(t, n);
    double x = strtod(token, &end);
    return *end ? FALSE : make_real(t, x);
}

static value combine(interp *t, char op, value a, value b) {
    if (op == '/' && b == integer(0)) fail(t, "division by zero");
    if (is(INTEGER, a) && is(INTEGER, b)) {
        __int128 m = integer_of(a), n = integer_of(b);
        if (op != '/') return fit(t, op == '+' ? m + n : op == '-' ? m - n : m * n);
        if (m % n == 0) return fit(t, m / n);
    }
    double x = expect_number(t, a), y = expect_number(t, b);
    return make_real(t, op == '+' ? x + y : op == '-' ? x - y : op == '*' ? x * y : x / y);
}

static inline value fold(interp *t, char op, int64_t identity, size_t count, const value *arg) {
    value result = count > 1 ? arg[0] : integer(identity);
    for (size_t i = count > 1; i < count; i++) result = combine(t, op, result, arg[i]);
    return result;
}

PRIMITIVE(add, "+", 0, MANY) { return fold(t, '+', 0, count, arg); }
PRIMITIVE(subtract, "-", 1, MANY) { return fold(t, '-', 0, count, arg); }
PRIMITIVE(multiply, "*", 0, MANY) { return fold(t, '*', 1, count, arg); }
PRIMITIVE(divide, "/", 1, MANY) { return fold(t, '/', 1, count, arg); }

#define COMPARISON(c_name, name, op)                                                          \
    PRIMITIVE(c_name, name, 2, MANY) {                                                        \
        bool holds = true;                                                                    \
        for (size_t i = 1; i < count; i++) holds &= widen(t, arg[i - 1]) op widen(t, arg[i]); \
        return boolean(holds);                                                                \
    }
COMPARISON(same, "=", ==)
COMPARISON(less, "<", <)
COMPARISON(greater, ">", >)
COMPARISON(at_most, "<=", <=)
COMPARISON(at_least, ">=", >=)

static int64_t divisor(interp *t, value v) {
    int64_t n = expect_integer(t, v);
    if (!n) fail(t, "division by zero");
    return n;
}

PRIMITIVE(quotient, "quotient", 2, 2) { return fit(t, expect_integer(t, arg[0]) / divisor(t, arg[1])); }
PRIMITIVE(truncated_rest, "remainder", 2, 2) { return integer(expect_integer(t, arg[0]) % divisor(t, arg[1])); }
PRIMITIVE(modulo, "modulo", 2, 2) {
    int64_t n = divisor(t, arg[1]), rest = expect_integer(t, arg[0]) % n;
    return integer(rest && (rest < 0) != (n < 0) ? rest + n : rest);
}

PRIMITIVE(inexact, "inexact", 1, 1) { return make_real(t, expect_number(t, arg[0])); }
PRIMITIVE(exact, "exact", 1, 1) {
    if (is(INTEGER, arg[0])) return arg[0];
    double x = expect_number(t, arg[0]);
    if (x != floor(x)) fail_on(t, "not a whole number:", arg[0]);
    return fit(t, (__int128)fmax(-0x1p63, fmin(x, 0x1p63)));
}

#define ROUNDING(name, function)                                                                \
    PRIMITIVE(by_##function, name, 1, 1) {                                                      \
        return is(INTEGER, arg[0]) ? arg[0] : make_real(t, function(expect_number(t, arg[0]))); \
    }
ROUNDING("floor", floor)
ROUNDING("ceiling", ceil)
ROUNDING("round", nearbyint)
ROUNDING("truncate", trunc)

#define REAL_FUNCTION(function) \
    PRIMITIVE(real_##function, #function, 1, 1) { return make_real(t, function(expect_number(t, arg[0]))); }
REAL_FUNCTION(sqrt)
REAL_FUNCTION(exp)
REAL_FUNCTION(log)
REAL_FUNCTION(sin)
REAL_FUNCTION(cos)
REAL_FUNCTION(atan)

PRIMITIVE(expt, "expt", 2, 2) {
    if (!is(INTEGER, arg[0]) || !is(INTEGER, arg[1]) || integer_of(arg[1]) < 0)
        return make_real(t, pow(expect_number(t, arg[0]), expect_number(t, arg[1])));
    value result = integer(1), square = arg[0];
    for (int64_t power = integer_of(arg[1]); power; power /= 2) {
        if (power % 2) result = combine(t, '*', result, square);
        if (power > 1) square = combine(t, '*', square, square);
    }
    return result;
}
