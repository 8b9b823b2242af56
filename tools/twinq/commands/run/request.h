/* What the flags of twinq run ask for one kernel, before its interface is known. */
#ifndef TWINQ_COMMAND_RUN_REQUEST_H
#define TWINQ_COMMAND_RUN_REQUEST_H

#include <stdbool.h>
#include <twinq.h>

/* A flag's value of the form NAME=VALUE. */
typedef struct assignment {
    char *name;
    const char *value;
} assignment;

typedef struct assignment_list {
    assignment *items;
    size_t count;
} assignment_list;

typedef enum buffer_source { SOURCE_FILE, SOURCE_ZEROS, SOURCE_RANDOM, SOURCE_SAME } buffer_source;

/* One --buffer or --image. */
typedef struct buffer_request {
    assignment flag;
    bool is_image;
    buffer_source source;
    twq_type type;       /* TWQ_TYPE_NONE unless stated */
    uint64_t size;       /* unknown for a file */
    const char *same_as; /* for SOURCE_SAME, a slot of the first kernel */
    /* For an image of zeros or random texels. */
    twq_format format; /* TWQ_FORMAT_NONE unless stated */
    twq_size3 extent;
    uint32_t rank; /* how many of its dimensions are stated */
} buffer_request;

typedef struct request {
    buffer_request *buffers;
    size_t buffer_count;
    assignment_list pushes;
    assignment_list saves;
    assignment_list types;
    assignment_list formats;
    assignment_list samplers;
    const char *push_file;
} request;

/* Each of these parses the value of the flag that it is named after, and adds it to the request. */
int request_buffer(request *r, const char *text);
int request_image(request *r, const char *text);
int request_format(request *r, const char *text);
int request_sampler(request *r, const char *text);
int request_push(request *r, const char *text);
int request_save(request *r, const char *text);
int request_type(request *r, const char *text);

void request_release(request *r);

#endif
