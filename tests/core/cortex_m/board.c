/* A whole program for a Cortex-M4, with no C library. It classifies TEXTS, and reports by semihosting. */
#include "board_texts.h"
#include "model_data.h"
#include "svdcnn.h"

enum { RAM_BYTES = 64 * 1024, STACK_WORDS = 1024, UNTOUCHED = 0x5A5A5A5A };
enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, EXIT_OK = 0x20026, EXIT_ERROR = 0x20023 };

static _Alignas(8) uint32_t stack[STACK_WORDS];
static char workspace[RAM_BYTES - sizeof stack];

void *memcpy(void *to, const void *from, size_t size) {
    for (size_t at = 0; at < size; at++)
        ((volatile char *)to)[at] = ((const char *)from)[at];
    return to;
}

void *memset(void *to, int value, size_t size) {
    for (size_t at = 0; at < size; at++)
        ((volatile char *)to)[at] = (char)value;
    return to;
}

static void host(uintptr_t request, uintptr_t argument) {
    register uintptr_t r0 __asm__("r0") = request;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

static void report(const char *name, size_t number) {
    char line[16] = "", *digit = line + sizeof line - 1;
    *--digit = '\n';
    do
        *--digit = (char)('0' + number % 10);
    while (number /= 10);
    *--digit = '\t';
    host(SYS_WRITE0, (uintptr_t)name);
    host(SYS_WRITE0, (uintptr_t)digit);
}

static void fail(void) {
    host(SYS_EXIT, EXIT_ERROR);
}

static void check(svdcnn_status status) {
    if (status == SVDCNN_OK) return;
    host(SYS_WRITE0, (uintptr_t)svdcnn_message(status));
    fail();
}

__attribute__((noinline)) static void classify(void) {
    svdcnn_model model;
    check(svdcnn_load(&model, svdcnn_model_data, svdcnn_model_size));
    report("workspace", model.workspace_size);
    for (size_t at = 0; at < sizeof TEXTS / sizeof *TEXTS; at++) {
        svdcnn_answer answer;
        check(svdcnn_predict(&model, TEXTS[at].bytes, TEXTS[at].size, workspace, sizeof workspace, &answer));
        report(svdcnn_label(&model, answer.label), (size_t)(1e6 * answer.score));
    }
}

void reset(void) {
    volatile uint32_t *words = stack;
    size_t free_words = 0;
    *(volatile uint32_t *)0xE000ED88 |= 0xFU << 20; /* CPACR: turn the floating-point unit on */
    __asm__ volatile("dsb\nisb");
    for (size_t at = 0; at < STACK_WORDS - 16; at++)
        words[at] = UNTOUCHED;
    classify();
    while (words[free_words] == UNTOUCHED)
        free_words++;
    report("stack", sizeof stack - free_words * sizeof *stack);
    host(SYS_EXIT, free_words ? EXIT_OK : EXIT_ERROR);
}

/* The stack's top, and then the handlers for reset, NMI and hard faults. */
__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[3])(void);
} vectors = {stack + STACK_WORDS, {reset, fail, fail}};
