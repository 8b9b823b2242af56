#include "base/os/build_id.h"

#include <link.h>
#include <string.h>

#include "base/numbers.h"

/* The address of this variable tells which of the loaded files contains twinq. */
static char own_marker;

/* Sets *id if an ELF note segment holds a build id. Each note is a header, a name and a value. */
static void find_build_note(char *notes, size_t size, size_t alignment, bytes *id) {
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        at = round_up(at + sizeof note + note.n_namesz, alignment);
        if (note.n_type == NT_GNU_BUILD_ID) {
            *id = (bytes){notes + at, note.n_descsz};
        }
        at = round_up(at + note.n_descsz, alignment);
    }
}

/* A callback for dl_iterate_phdr that stops at the file that contains twinq, and stores its build id. */
static int find_build_id(struct dl_phdr_info *file, size_t size, void *result) {
    (void)size;
    bool is_ours = false;
    bytes id = {0};
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        is_ours |= segment->p_type == PT_LOAD && (uintptr_t)&own_marker - start < segment->p_memsz;
        if (segment->p_type == PT_NOTE) {
            size_t alignment = max_u64(segment->p_align, sizeof(uint32_t));
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers */
            find_build_note((char *)start, segment->p_memsz, alignment, &id);
        }
    }
    if (is_ours) {
        *(bytes *)result = id;
    }
    return is_ours;
}

bytes build_id(void) {
    bytes id = {0};
    dl_iterate_phdr(find_build_id, &id);
    return id;
}
