/* A balanced search tree of pointers. It is in this folder because POSIX provides it and ISO C does not. The
 * tree does not own its items, and has no lock. */
#ifndef TWINQ_BASE_OS_SEARCH_TREE_H
#define TWINQ_BASE_OS_SEARCH_TREE_H

typedef struct search_tree {
    /* Orders two items, as for qsort. No two items in the tree compare as equal. */
    int (*compare)(const void *a, const void *b);
    void *root; /* NULL at first */
} search_tree;

/* Adds the item unless the tree has an equal one. Returns whichever of the two is then in the tree, or NULL
 * if there is no memory. It sets no error message. */
void *search_tree_add(search_tree *tree, void *item);

/* The item that is equal to `key`, or NULL. */
void *search_tree_find(const search_tree *tree, const void *key);

/* Removes the item that is equal to `key`, if there is one. */
void search_tree_remove(search_tree *tree, const void *key);

#endif
