/* timer MODEL TEXTS PASSES [KERNELS]: prints the nanoseconds that a text takes, for each pass over the lines.
 * PREDICT names the function that is timed. The exit status is 3 if this processor lacks the kernels. */
#include "svdcnn.h"
#include "timing.h"

int main(int argc, char **argv) {
    if (argc < 4) return 2;
    size_t model_size, size, count = 0;
    const char *bytes = read_file(argv[1], &model_size), *lines = read_file(argv[2], &size);
    svdcnn_model model;
    if (svdcnn_load(&model, bytes, model_size) != SVDCNN_OK) return 1;
    if (argc > 4 && svdcnn_set_kernels(&model, argv[4]) != SVDCNN_OK) return 3;

    size_t *starts = calloc(size + 1, sizeof *starts);
    void *workspace = malloc(model.workspace_size);
    if (!starts) return 1;
    for (size_t at = 0; at < size; at++) {
        if (lines[at] == '\n') starts[++count] = at + 1;
    }
    for (int passes = atoi(argv[3]); passes > 0; passes--) {
        const double start = nanoseconds();
        for (size_t line = 0; line < count; line++) {
            svdcnn_answer answer;
            const size_t length = starts[line + 1] - starts[line] - 1;
            if (PREDICT(&model, lines + starts[line], length, workspace, model.workspace_size, &answer))
                return 1;
        }
        printf("%.1f\n", (nanoseconds() - start) / (double)count);
    }
    return 0;
}
