#include "base/os/file_identity.h"

#include <sys/stat.h>

bool file_identify(const char *path, file_identity *identity) {
    struct stat found;
    if (stat(path, &found) != 0 || !S_ISREG(found.st_mode)) {
        return false;
    }
    *identity = (file_identity){found.st_dev, found.st_ino};
    return true;
}
