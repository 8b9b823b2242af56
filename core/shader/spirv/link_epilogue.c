/* Links an epilogue, the "guest", into one of the library's shaders, the "host" (shader/epilogue.h).
 *
 * The host keeps its ids, and the guest's are moved above them. Those that the two must have in common take
 * the host's id instead: the types that a module may declare only once, the exchange variable, and the
 * guest's `main`, which replaces the hook. The host uses all the push constants that Vulkan promises, so the
 * guest's block of them becomes a buffer. */
#include <string.h>

#include "shader/build.h"
#include "shader/epilogue.h"
#include "shader/spirv/rewrite/edit.h"

typedef struct linker {
    spirv_module host, guest;
    uint32_t hook; /* the id of that function */
    uint32_t *ids; /* by the guest's id: its id in the linked module */
    bool in_hook;  /* the host's current instruction belongs to the hook */
    bool has_guest;
} linker;

static bool is_shared(const linker *link, uint32_t guest_id) {
    return link->ids[guest_id] < link->host.id_count;
}

/* Whether the host's instruction declares the same as the guest's, whose operands have new ids. */
static bool is_same_declaration(const linker *link, const spirv_instruction *own,
                                const spirv_instruction *guest) {
    if (own->opcode != guest->opcode || own->word_count != guest->word_count) {
        return false;
    }
    uint32_t use = 0;
    for (uint32_t word = 2; word < guest->word_count; word++) {
        bool is_id = use < guest->use_count && guest->use_positions[use] == word;
        if (own->words[word] != (is_id ? link->ids[guest->uses[use++]] : guest->words[word])) {
            return false;
        }
    }
    return true;
}

static bool may_be_shared(const spirv_instruction *in) {
    return (in->opcode >= SpvOpTypeVoid && in->opcode <= SpvOpTypeMatrix) ||
           in->opcode == SpvOpTypeFunction || in->opcode == SpvOpExtInstImport ||
           (in->opcode == SpvOpTypePointer && in->operands[0] == SpvStorageClassFunction);
}

static void share_with_host(linker *link, const spirv_instruction *guest) {
    bool is_exchange = epilogue_is_exchange(&link->guest, guest);
    if (!is_exchange && !may_be_shared(guest)) {
        return;
    }
    FOR_EACH_INSTRUCTION(own, &link->host) {
        if (own->in_function) {
            return;
        }
        if (is_exchange ? epilogue_is_exchange(&link->host, own) : is_same_declaration(link, own, guest)) {
            link->ids[guest->result] = own->result;
            return;
        }
    }
}

static twq_status choose_ids(linker *link) {
    spirv_entry_point entry;
    TRY(spirv_find_entry_point(&link->guest, NULL, &entry));
    FOR_EACH_INSTRUCTION(own, &link->host) {
        const char *name = spirv_lookup(&link->host, own->result)->name;
        if (own->opcode == SpvOpFunction && name && strcmp(name, EPILOGUE_HOOK "(") == 0) {
            link->hook = own->result;
        }
    }
    if (!link->hook) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "this shader cannot be fused with an epilogue");
    }
    link->ids = ARENA_NEW(&link->guest.memory, uint32_t, link->guest.id_count);
    if (!link->ids) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t id = 0; id < link->guest.id_count; id++) {
        link->ids[id] = link->host.id_count + id;
    }
    link->ids[entry.function] = link->hook;
    FOR_EACH_INSTRUCTION(guest, &link->guest) {
        share_with_host(link, guest);
    }
    return TWQ_OK;
}

static void add_capability(spirv_editor *editor, uint32_t capability) {
    if (capability == SpvCapabilityStoragePushConstant16) {
        capability = SpvCapabilityStorageBuffer16BitAccess;
    } else if (capability == SpvCapabilityStoragePushConstant8) {
        capability = SpvCapabilityStorageBuffer8BitAccess;
    }
    edit_require_capability(editor, capability);
}

/* The guest's workgroup size means nothing here. Nothing writes its buffers, so they need not be coherent,
 * which the host's memory model may not allow them to be. */
static void add_decoration(const linker *link, spirv_editor *editor, const spirv_instruction *in) {
    uint32_t kind = in->operands[in->opcode == SpvOpDecorate ? 1 : 2];
    if (kind == SpvDecorationBuiltIn || kind == SpvDecorationCoherent || kind == SpvDecorationVolatile ||
        is_shared(link, in->operands[0])) {
        return;
    }
    uint32_t *words = spirv_emit_renumbered(&editor->added[EDIT_DECORATIONS], in, link->ids);
    if (words && kind == SpvDecorationBinding && spirv_lookup(&link->guest, in->operands[0])->set == 0) {
        words[3] += EPILOGUE_PARAMS_BINDING + 1;
    }
}

static void add_declaration(const linker *link, spirv_editor *editor, const spirv_instruction *in) {
    if (is_shared(link, in->result)) {
        return;
    }
    uint32_t *words = spirv_emit_renumbered(&editor->added[EDIT_DECLARATIONS], in, link->ids);
    if (!words || (in->opcode != SpvOpTypePointer && in->opcode != SpvOpVariable) ||
        in->operands[0] != SpvStorageClassPushConstant) {
        return;
    }
    words[in->operands - in->words] = SpvStorageClassStorageBuffer;
    if (in->opcode == SpvOpVariable) {
        text *decorations = &editor->added[EDIT_DECORATIONS];
        uint32_t id = link->ids[in->result];
        spirv_emit(decorations, SpvOpDecorate, WORDS(id, SpvDecorationDescriptorSet, 0));
        spirv_emit(decorations, SpvOpDecorate, WORDS(id, SpvDecorationBinding, EPILOGUE_PARAMS_BINDING));
        spirv_emit(decorations, SpvOpDecorate, WORDS(id, SpvDecorationNonWritable));
    }
}

/* Adds an instruction of the guest's to its section. The lines of its functions are kept, for messages. */
static void add_guest_instruction(const linker *link, spirv_editor *editor, const spirv_instruction *in) {
    if (in->in_function) {
        spirv_emit_renumbered(&editor->added[EDIT_FUNCTIONS], in, link->ids);
    } else if (in->opcode == SpvOpCapability) {
        add_capability(editor, in->operands[0]);
    } else if (in->opcode == SpvOpExtension) {
        spirv_emit_copy(&editor->added[EDIT_EXTENSIONS], in);
    } else if (in->opcode == SpvOpExtInstImport && !is_shared(link, in->result)) {
        spirv_emit_renumbered(&editor->added[EDIT_IMPORTS], in, link->ids);
    } else if (in->opcode == SpvOpString) {
        spirv_emit_renumbered(&editor->added[EDIT_SOURCES], in, link->ids);
    } else if (in->opcode == SpvOpDecorate || in->opcode == SpvOpMemberDecorate) {
        add_decoration(link, editor, in);
    } else if (in->result) {
        add_declaration(link, editor, in);
    }
}

/* The entry point lists every global variable that it uses. */
static void emit_entry_point(const linker *link, spirv_editor *editor, const spirv_instruction *own) {
    text operands = {0};
    text_append(&operands, own->operands, own->operand_count * sizeof(uint32_t));
    FOR_EACH_INSTRUCTION(in, &link->guest) {
        for (uint32_t i = 1; in->opcode == SpvOpEntryPoint && i < in->use_count; i++) {
            if (!is_shared(link, in->uses[i])) {
                text_append(&operands, &link->ids[in->uses[i]], sizeof(uint32_t));
            }
        }
    }
    editor->out.failed |= operands.failed;
    spirv_emit(&editor->out, SpvOpEntryPoint, (const uint32_t *)operands.data,
               (uint32_t)(operands.size / sizeof(uint32_t)));
    text_free(&operands);
}

static bool rewrite_host(spirv_editor *editor, const spirv_instruction *own, void *user) {
    linker *link = user;
    if (!link->has_guest) {
        link->has_guest = true;
        editor->id_count += link->guest.id_count;
        FOR_EACH_INSTRUCTION(in, &link->guest) {
            add_guest_instruction(link, editor, in);
        }
    }
    if (own->opcode == SpvOpEntryPoint) {
        emit_entry_point(link, editor, own);
        return true;
    }
    bool drops = link->in_hook || own->result == link->hook;
    link->in_hook = drops && own->opcode != SpvOpFunctionEnd;
    return drops;
}

static twq_status link_modules(linker *link, const shader *host, const shader *epilogue, bytes *words) {
    TRY(spirv_parse(shader_words(host), &link->host));
    TRY(spirv_parse(shader_words(epilogue), &link->guest));
    TRY(choose_ids(link));
    return spirv_edit(&link->host, rewrite_host, link, words);
}

twq_status epilogue_link(const shader *host, const shader *epilogue, shader *linked) {
    *linked = (shader){0};
    linker link = {0};
    bytes words = {0};
    twq_status status = link_modules(&link, host, epilogue, &words);
    if (status == TWQ_OK) {
        twq_features layouts = epilogue->interface.features & TWQ_FEATURE_SCALAR_LAYOUT;
        status = shader_restore(words.data, words.size, layouts, linked);
    }
    free(words.data);
    spirv_free(&link.host);
    spirv_free(&link.guest);
    return status;
}
