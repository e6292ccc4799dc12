/* A clock and a file reader, for the timing programs. They leave their memory for the exit to free. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

/* Returns the bytes at a multiple of 64, or exits. */
static inline void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    void *bytes = NULL;
    if (!file || fseek(file, 0, SEEK_END) != 0) exit(1);
    *size = (size_t)ftell(file);
    rewind(file);
    if (posix_memalign(&bytes, 64, *size) != 0 || fread(bytes, 1, *size, file) != *size) exit(1);
    fclose(file);
    return bytes;
}
