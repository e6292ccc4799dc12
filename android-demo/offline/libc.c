// What the C core may call in Android's libc.so, which has them on every arm64 phone. As with the
// NDK's stubs, the linker takes only the names, and this library is never packed.

void getauxval(void) {}
void memcmp(void) {}
void memcpy(void) {}
void memmove(void) {}
void memset(void) {}
