/* Bounds the depth of GLSL's syntax tree by scanning the text, before glslang parses it. */
#include <ctype.h>
#include <string.h>

#include "shader/glsl/glsl.h"
#include "shader/limits.h"

const char *glsl_skip_blanks(const char *code) {
    for (;;) {
        code += strspn(code, " \t\r\n\f\v");
        if (code[0] == '/' && code[1] == '/') {
            code += strcspn(code, "\r\n");
        } else if (code[0] == '/' && code[1] == '*') {
            const char *end = strstr(code + 2, "*/");
            code = end ? end + 2 : code + strlen(code);
        } else {
            return code;
        }
    }
}

/* The state within one pair of brackets. An item is a statement, an argument or an initialiser. Each operator
 * may push all that came before it one level down the syntax tree, so the number of operators bounds the
 * tree's depth. */
typedef struct level {
    bool is_list;       /* its commas separate items, and are not operators */
    unsigned operators; /* the operators in the current item */
    unsigned inner;     /* the depth of the deepest brackets in the current item */
    unsigned deepest;   /* the greatest depth among the finished items */
} level;

static void end_item(level *current) {
    unsigned depth = current->operators + current->inner;
    current->deepest = depth > current->deepest ? depth : current->deepest;
    current->operators = 0;
    current->inner = 0;
}

static void close_level(level *closed, level *outer, char bracket) {
    end_item(closed);
    if (bracket == '}') {
        end_item(outer);
    } else if (closed->deepest > outer->inner) {
        outer->inner = closed->deepest;
    }
}

/* Whether the bracket opens the arguments of a call or a list of initialisers. */
static bool opens_list(char bracket, char previous) {
    if (bracket == '(') {
        return isalnum((unsigned char)previous) || previous == '_' || previous == ']' || previous == '>';
    }
    return bracket == '{' && strchr("=,{", previous);
}

twq_status glsl_check_nesting(const char *code, bool preprocessed) {
    level levels[SHADER_MAX_NESTING + 1] = {{.is_list = true}};
    level *current = levels;
    char previous = ';';
    for (code = glsl_skip_blanks(code); *code; code = glsl_skip_blanks(code + 1)) {
        if (strchr(preprocessed ? "([{" : "(", *code)) {
            if (current == levels + SHADER_MAX_NESTING) {
                return FAIL(TWQ_ERROR_LIMIT, "brackets nest deeper than the limit of %d", SHADER_MAX_NESTING);
            }
            current->operators += *code == '[';
            current++;
            *current = (level){.is_list = opens_list(*code, previous)};
        } else if (current > levels && strchr(preprocessed ? ")]}" : ")", *code)) {
            close_level(current, current - 1, *code);
            current--;
        } else if (*code == ';' || *code == '#' || (*code == ',' && (current->is_list || !preprocessed))) {
            end_item(current);
        } else if (strchr("+-*/%&|^<>=!~?,", *code) || (*code == '.' && isalpha((unsigned char)code[1]))) {
            current->operators++;
        }
        if (current->operators + current->inner > SHADER_MAX_OPERATORS) {
            return FAIL(TWQ_ERROR_LIMIT, "an expression chains more operators than the limit of %d",
                        SHADER_MAX_OPERATORS);
        }
        previous = *code;
    }
    return TWQ_OK;
}
