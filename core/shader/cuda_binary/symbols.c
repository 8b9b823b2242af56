#include "shader/cuda_binary/symbols.h"

#include <string.h>

#include "shader/cuda_binary/elf.h"
#include "shader/cuda_binary/usage.h"

/* The C++ runtime's demangler, whose header is not C. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);
enum { DEMANGLE_OUT_OF_MEMORY = -1 };

enum { MOST_LISTED = 40 };

static bool starts_with(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Removes each qualifier that begins with `start`. */
static void remove_qualifiers(char *name, const char *start) {
    for (char *at = strstr(name, start); at && strstr(at, "::"); at = strstr(at, start)) {
        const char *rest = strstr(at, "::") + strlen("::");
        memmove(at, rest, strlen(rest) + 1);
    }
}

/* Returns NULL if there is no memory. */
static const char *demangle(arena *memory, const char *mangled) {
    int status = 0;
    char *full = starts_with(mangled, "_Z") ? __cxa_demangle(mangled, NULL, NULL, &status) : NULL;
    if (!full) {
        return status == DEMANGLE_OUT_OF_MEMORY ? NULL : mangled;
    }
    remove_qualifiers(full, "(anonymous namespace)");
    remove_qualifiers(full, "_INTERNAL_"); /* the compiler's namespace for what is static */
    const char *name = arena_format(memory, "%s", starts_with(full, "void ") ? full + strlen("void ") : full);
    free(full);
    return name;
}

/* Returns false for a symbol that is neither a kernel nor one of the source's variables. */
static bool classify(bytes cubin, elf_symbol symbol, symbol_kind *kind) {
    const char *section = elf_section_name(cubin, elf_section(cubin, symbol.section));
    if (symbol.is_kernel) {
        *kind = SYMBOL_KERNEL;
        return symbol.section != 0;
    }
    *kind = strcmp(section, ".nv.constant3") == 0 ? SYMBOL_CONSTANT : SYMBOL_DEVICE_VARIABLE;
    /* These are strings, tables and virtual functions' tables of the compiler and of cuRAND, which nothing
     * writes. */
    static const char *const prefixes[] = {"$",     "__cudart", "__unnamed",       "__const",  "__nv",
                                           "__cr_", "_ZTV",     "precalc_xorwow_", "mrg32k3aM"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (starts_with(symbol.name, prefixes[i]) && *kind == SYMBOL_DEVICE_VARIABLE) {
            return false;
        }
    }
    return symbol.is_data && symbol.size > 0 && !symbol.is_managed &&
           (*kind == SYMBOL_CONSTANT || starts_with(section, ".nv.global"));
}

/* `used` is NULL for a list of the kernels. */
static twq_status list_symbols(bytes cubin, const bool *used, arena *memory, cubin_symbols *list) {
    elf_symbols all = elf_find_symbols(cubin);
    *list = (cubin_symbols){.items = ARENA_NEW(memory, cubin_symbol, all.count)};
    if (!list->items) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint64_t i = 0; i < all.count; i++) {
        elf_symbol symbol = elf_symbol_at(&all, i);
        cubin_symbol found = {.size = symbol.size};
        if (symbol.is_kernel == !used && classify(cubin, symbol, &found.kind) &&
            (found.kind != SYMBOL_DEVICE_VARIABLE || (used && used[i]))) {
            found.mangled = arena_format(memory, "%s", symbol.name);
            found.name = found.mangled ? demangle(memory, found.mangled) : NULL;
            if (!found.name) {
                return FAIL_HOST_MEMORY();
            }
            list->items[list->count++] = found;
        }
    }
    return TWQ_OK;
}

twq_status cubin_list_kernels(bytes cubin, arena *memory, cubin_symbols *kernels) {
    return list_symbols(cubin, NULL, memory, kernels);
}

twq_status cubin_list_variables(bytes cubin, arena *memory, cubin_symbols *variables) {
    const bool *used = NULL;
    TRY(cubin_find_used_symbols(cubin, elf_find_symbols(cubin).count, memory, &used));
    return list_symbols(cubin, used, memory, variables);
}

bool cubin_defines(bytes cubin, const char *mangled) {
    elf_symbols all = elf_find_symbols(cubin);
    for (uint64_t i = 0; i < all.count; i++) {
        elf_symbol symbol = elf_symbol_at(&all, i);
        if (symbol.section != 0 && strcmp(symbol.name, mangled) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_name(const cubin_symbol *symbol, const char *wanted) {
    const char *name = symbol->name;
    for (;; name++, wanted++) {
        name += strspn(name, " ");
        wanted += strspn(wanted, " ");
        if (*wanted == '\0' || *wanted != *name) {
            return *wanted == '\0' && (*name == '\0' || (symbol->kind == SYMBOL_KERNEL && *name == '('));
        }
    }
}

static void append_names(cubin_symbols symbols) {
    for (size_t i = 0; i < min_u64(symbols.count, MOST_LISTED); i++) {
        error_append("\n  %s", symbols.items[i].name);
    }
    if (symbols.count > MOST_LISTED) {
        error_append("\n  and %zu more", symbols.count - MOST_LISTED);
    }
}

twq_status cubin_find_symbol(cubin_symbols symbols, const char *noun, const char *wanted, size_t *index) {
    size_t match_count = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        if (strcmp(symbols.items[i].mangled, wanted) == 0) {
            *index = i;
            return TWQ_OK;
        }
        if (has_name(&symbols.items[i], wanted)) {
            *index = i;
            match_count++;
        }
    }
    if (match_count == 1) {
        return TWQ_OK;
    }
    if (match_count > 1) {
        error_set("the code has %zu %ss named \"%s\", so give one in full:", match_count, noun, wanted);
    } else {
        error_set("the code has no %s named \"%s\"; it has%s", noun, wanted, symbols.count ? ":" : " none");
    }
    append_names(symbols);
    return TWQ_ERROR_INVALID;
}
