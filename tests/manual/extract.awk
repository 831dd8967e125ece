# Writes the C blocks of one page to files whose names start with `out`.
#   out.N.c, out.N.output   block N if it has a main, and the ```output block that follows it
#   out.fragments           all other blocks: definitions as they stand, and each block's statements as a function

function starts_definition(line) {
    if (line ~ /^(#|static |typedef |extern |enum |(struct|union) [a-z_]+ \{)/) return 1
    return line ~ /^[A-Za-z_][A-Za-z0-9_ ]*[ *]+[a-z_0-9]+\([^;=]*\) \{/ && line !~ /^(else|do) /
}

function write_fragment(    i, code, located, defining, depth, statements) {
    for (i = 1; i <= count; i++) {
        code = lines[i]
        gsub(/"([^"\\]|\\.)*"|\/\*.*\*\//, "", code)
        sub(/ *(\/\/.*)?$/, "", code)
        if (!depth && starts_definition(code)) defining = 1
        depth += gsub(/\{/, "{", code) - gsub(/\}/, "}", code)
        located = "#line " (start + i) " \"" FILENAME "\"\n" lines[i] "\n"
        if (lines[i - 1] ~ /\\$/) located = lines[i] "\n"
        if (defining) printf "%s", located > (out ".fragments")
        else statements = statements located
        if (!depth && code !~ /\\$/ && code ~ /^#|[;}]$/) defining = 0
    }
    printf "static void block_%d(void) {\n%s}\n", block, statements > (out ".fragments")
}

/^ *```[cC] *$/ { state = "code"; block++; start = NR; count = whole = 0; next }
/^ *```output$/ { state = "output"; next }
/^ *```/ {
    if (state == "code" && whole) for (n = 1; n <= count; n++) print lines[n] > (out "." block ".c")
    else if (state == "code") write_fragment()
    state = ""
}
state == "code" { lines[++count] = $0; if (/^int main\(/) whole = 1 }
state == "output" { print > (out "." block ".output") }
END { if (state) { print FILENAME ": a block is not closed"; exit 1 } }
