#include "base/os/search_tree.h"

#include <search.h>
#include <stddef.h>

void *search_tree_add(search_tree *tree, void *item) {
    void **node = tsearch(item, &tree->root, tree->compare);
    return node ? *node : NULL;
}

void *search_tree_find(const search_tree *tree, const void *key) {
    void **node = tfind(key, &tree->root, tree->compare);
    return node ? *node : NULL;
}

void search_tree_remove(search_tree *tree, const void *key) {
    tdelete(key, &tree->root, tree->compare);
}
